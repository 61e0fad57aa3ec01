/** The template, and how it gives way to other settings. */
@NullMarked
package dev.tuned.internal.session;

import org.jspecify.annotations.NullMarked;
