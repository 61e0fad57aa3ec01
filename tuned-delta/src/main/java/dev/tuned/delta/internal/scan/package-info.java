/** Rules that narrow a scan of a Delta table to some of its files. */
@NullMarked
package dev.tuned.delta.internal.scan;

import org.jspecify.annotations.NullMarked;
