/** Keeps from the native engine what it answers differently from Spark. */
@NullMarked
package dev.tuned.internal.comet;

import org.jspecify.annotations.NullMarked;
