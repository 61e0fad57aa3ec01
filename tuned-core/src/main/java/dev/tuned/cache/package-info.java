/** Caches that store only what pays and release it themselves, and checkpoints. */
@NullMarked
package dev.tuned.cache;

import org.jspecify.annotations.NullMarked;
