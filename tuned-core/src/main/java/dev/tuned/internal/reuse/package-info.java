/** Decides what a cache scope stores, and when it releases it. */
@NullMarked
package dev.tuned.internal.reuse;

import org.jspecify.annotations.NullMarked;
