/** The choice of broadcast and hash joins while a query runs. */
@NullMarked
package dev.tuned.internal.join.hash;

import org.jspecify.annotations.NullMarked;
