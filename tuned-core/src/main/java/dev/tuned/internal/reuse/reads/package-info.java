/** Finds how a query reads a shared plan, what that costs, and whether a copy can serve it. */
@NullMarked
package dev.tuned.internal.reuse.reads;

import org.jspecify.annotations.NullMarked;
