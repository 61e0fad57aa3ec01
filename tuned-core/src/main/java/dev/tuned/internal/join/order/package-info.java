/** Chooses the order of joins. */
@NullMarked
package dev.tuned.internal.join.order;

import org.jspecify.annotations.NullMarked;
