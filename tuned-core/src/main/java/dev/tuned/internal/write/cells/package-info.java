/** Cuts a directory's rows into the files of a Z-order, and finds each row's file. */
@NullMarked
package dev.tuned.internal.write.cells;

import org.jspecify.annotations.NullMarked;
