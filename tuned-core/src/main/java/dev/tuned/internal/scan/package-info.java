/** Rules about which scans a query makes. */
@NullMarked
package dev.tuned.internal.scan;

import org.jspecify.annotations.NullMarked;
