/** Not public API. Nothing in this package or below it is promised to stay. */
@NullMarked
package dev.tuned.internal;

import org.jspecify.annotations.NullMarked;
