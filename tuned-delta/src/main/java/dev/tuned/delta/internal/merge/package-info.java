/** The rule that lays out what a MERGE writes. */
@NullMarked
package dev.tuned.delta.internal.merge;

import org.jspecify.annotations.NullMarked;
