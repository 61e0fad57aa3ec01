/** Sizes, estimates and bounded samples: what the features measure with. */
@NullMarked
package dev.tuned.size;

import org.jspecify.annotations.NullMarked;
