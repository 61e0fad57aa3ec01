/** Quicker aggregates. */
@NullMarked
package dev.tuned.internal.aggregate;

import org.jspecify.annotations.NullMarked;
