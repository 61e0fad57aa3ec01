/** What a helper chose, and why. */
@NullMarked
package dev.tuned.decision;

import org.jspecify.annotations.NullMarked;
