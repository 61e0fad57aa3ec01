/** Reads Spark's event logs, whose plans are only text. */
@NullMarked
package dev.tuned.internal.events.log;

import org.jspecify.annotations.NullMarked;
