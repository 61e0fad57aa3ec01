/** OPTIMIZE, ZORDER and VACUUM for Delta Lake. Start at {@link dev.tuned.delta.TunedDelta}. */
@NullMarked
package dev.tuned.delta;

import org.jspecify.annotations.NullMarked;
