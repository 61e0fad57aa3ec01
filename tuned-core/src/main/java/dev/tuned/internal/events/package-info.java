/** What Spark reports of its jobs and plans, in plain Java. */
@NullMarked
package dev.tuned.internal.events;

import org.jspecify.annotations.NullMarked;
