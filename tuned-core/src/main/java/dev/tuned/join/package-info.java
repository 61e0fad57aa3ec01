/** Joins and aggregations over skewed keys. */
@NullMarked
package dev.tuned.join;

import org.jspecify.annotations.NullMarked;
