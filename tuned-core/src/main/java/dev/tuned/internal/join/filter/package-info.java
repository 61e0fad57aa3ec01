/** Runtime Bloom filters. */
@NullMarked
package dev.tuned.internal.join.filter;

import org.jspecify.annotations.NullMarked;
