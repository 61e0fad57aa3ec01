/** The commands that write files, behind one interface. */
@NullMarked
package dev.tuned.internal.write.sink;

import org.jspecify.annotations.NullMarked;
