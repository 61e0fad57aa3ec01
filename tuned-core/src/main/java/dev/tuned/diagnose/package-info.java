/** Says why a job is slow, and which call fixes it. */
@NullMarked
package dev.tuned.diagnose;

import org.jspecify.annotations.NullMarked;
