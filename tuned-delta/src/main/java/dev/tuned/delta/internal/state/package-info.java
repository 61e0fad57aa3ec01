/** Rules that make Delta's queries of its own log cheaper. */
@NullMarked
package dev.tuned.delta.internal.state;

import org.jspecify.annotations.NullMarked;
