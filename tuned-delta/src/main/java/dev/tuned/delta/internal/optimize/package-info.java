/** Plans and runs compaction and Z-orders. Not public API. */
@NullMarked
package dev.tuned.delta.internal.optimize;

import org.jspecify.annotations.NullMarked;
