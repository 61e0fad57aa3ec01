/** The code whose calls differ between versions of Spark or Scala. */
@NullMarked
package dev.tuned.internal.compat;

import org.jspecify.annotations.NullMarked;
