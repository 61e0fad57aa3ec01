/** Reads footers, and bounded samples of a source. */
@NullMarked
package dev.tuned.internal.stats.sample;

import org.jspecify.annotations.NullMarked;
