/** Builds a Spark session whose settings fit the machine. */
@NullMarked
package dev.tuned.session;

import org.jspecify.annotations.NullMarked;
