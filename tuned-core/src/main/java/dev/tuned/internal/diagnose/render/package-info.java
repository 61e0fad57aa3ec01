/** A report as text, HTML and JSON. */
@NullMarked
package dev.tuned.internal.diagnose.render;

import org.jspecify.annotations.NullMarked;
