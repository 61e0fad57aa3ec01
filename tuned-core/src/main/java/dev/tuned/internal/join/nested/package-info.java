/** Turns nested loop joins into hash and sort-merge joins. */
@NullMarked
package dev.tuned.internal.join.nested;

import org.jspecify.annotations.NullMarked;
