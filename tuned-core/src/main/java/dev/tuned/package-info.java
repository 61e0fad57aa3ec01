/** The front door: {@link dev.tuned.Tuned}. */
@NullMarked
package dev.tuned;

import org.jspecify.annotations.NullMarked;
