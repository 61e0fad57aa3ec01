/** The memory that an application has, and the budget for what cannot spill. */
@NullMarked
package dev.tuned.internal.cost;

import org.jspecify.annotations.NullMarked;
