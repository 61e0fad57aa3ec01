/** Sizes partitions and files. */
@NullMarked
package dev.tuned.internal.write;

import org.jspecify.annotations.NullMarked;
