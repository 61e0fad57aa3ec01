/** Estimates the rows of joins and aggregates, from one remembered sample of each table. */
@NullMarked
package dev.tuned.internal.stats.estimate;

import org.jspecify.annotations.NullMarked;
