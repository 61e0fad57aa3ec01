/** Not public API: the only code that touches Catalyst, Scala or version differences. */
@NullMarked
package dev.tuned.spark;

import org.jspecify.annotations.NullMarked;
