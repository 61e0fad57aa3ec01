/** What every rule and helper shares: the switches, the guard, and the log of decisions. */
@NullMarked
package dev.tuned.internal.runtime;

import org.jspecify.annotations.NullMarked;
