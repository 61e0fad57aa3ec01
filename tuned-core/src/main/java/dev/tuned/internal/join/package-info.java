/** Skewed joins and aggregates, and runtime filters. */
@NullMarked
package dev.tuned.internal.join;

import org.jspecify.annotations.NullMarked;
