/** Looks after the Delta tables of a database. */
@NullMarked
package dev.tuned.delta.internal.upkeep;

import org.jspecify.annotations.NullMarked;
