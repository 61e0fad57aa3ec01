/** The words and code lines of a report. */
@NullMarked
package dev.tuned.internal.diagnose;

import org.jspecify.annotations.NullMarked;
