/** Runnable jobs, and the source of the examples in the docs. */
@NullMarked
package dev.tuned.samples;

import org.jspecify.annotations.NullMarked;
