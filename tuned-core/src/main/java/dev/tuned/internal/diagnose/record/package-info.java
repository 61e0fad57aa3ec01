/** Records what ran, in bounded memory. */
@NullMarked
package dev.tuned.internal.diagnose.record;

import org.jspecify.annotations.NullMarked;
