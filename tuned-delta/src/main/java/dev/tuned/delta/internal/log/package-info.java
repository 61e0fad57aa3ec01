/** Reads Delta's log. Not public API. */
@NullMarked
package dev.tuned.delta.internal.log;

import org.jspecify.annotations.NullMarked;
