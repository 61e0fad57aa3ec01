/** The rows, widths and keys of a plan. */
@NullMarked
package dev.tuned.internal.stats;

import org.jspecify.annotations.NullMarked;
