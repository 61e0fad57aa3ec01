/** One rule for each kind of finding. */
@NullMarked
package dev.tuned.internal.diagnose.rules;

import org.jspecify.annotations.NullMarked;
