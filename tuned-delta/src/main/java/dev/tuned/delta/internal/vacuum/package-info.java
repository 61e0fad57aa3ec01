/** Deletes expired files. Not public API. */
@NullMarked
package dev.tuned.delta.internal.vacuum;

import org.jspecify.annotations.NullMarked;
