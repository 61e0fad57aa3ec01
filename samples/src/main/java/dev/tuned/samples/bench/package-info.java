/** The benchmarks. {@link dev.tuned.samples.bench.Bench} runs them. */
@NullMarked
package dev.tuned.samples.bench;

import org.jspecify.annotations.NullMarked;
