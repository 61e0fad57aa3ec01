/** The serializer for RDDs that Tuned's template names. Not public API. */
@NullMarked
package dev.tuned.internal.kryo;

import org.jspecify.annotations.NullMarked;
