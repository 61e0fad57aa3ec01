/** Partitions and files of the right size. */
@NullMarked
package dev.tuned.partition;

import org.jspecify.annotations.NullMarked;
