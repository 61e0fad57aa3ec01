/** The session extension for Delta. No promise is made for anything here or below. */
@NullMarked
package dev.tuned.delta.internal;

import org.jspecify.annotations.NullMarked;
