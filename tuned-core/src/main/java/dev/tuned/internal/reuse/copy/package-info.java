/** Stores a cache scope's rows, and serves queries from them. */
@NullMarked
package dev.tuned.internal.reuse.copy;

import org.jspecify.annotations.NullMarked;
