/** What an operator or an expression does, judged with nothing run. */
@NullMarked
package dev.tuned.internal.plan;

import org.jspecify.annotations.NullMarked;
