package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.Spread;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Builds a {@link Spread} from any number of values, in bounded memory. */
final class SpreadSampler {
  private static final int MOST_SAMPLES = 2_048;
  private static final int PROFILE_POINTS = 40;

  private final SplittableRandom random = new SplittableRandom(0);
  private long[] samples = new long[8];
  private long count;
  private long total;
  private long max;

  void add(long value) {
    if (count == samples.length && count < MOST_SAMPLES) {
      samples = Arrays.copyOf(samples, 2 * samples.length);
    }
    long slot = count < MOST_SAMPLES ? count : random.nextLong(count + 1);
    if (slot < MOST_SAMPLES) {
      samples[(int) slot] = value;
    }
    count++;
    total += value;
    max = Math.max(max, value);
  }

  Spread spread() {
    if (count == 0) {
      return new Spread(0, 0, 0, 0, List.of());
    }
    long[] sorted = Arrays.stream(samples).limit(count).sorted().toArray();
    int last = sorted.length - 1;
    sorted[last] = max; // The sample may have missed the one value that matters most.
    int steps = Math.min(PROFILE_POINTS - 1, last);
    List<Long> profile =
        IntStream.rangeClosed(0, steps)
            .mapToObj(step -> sorted[step * last / Math.max(1, steps)])
            .toList();
    return new Spread(count, total, sorted[last / 2], max, profile);
  }
}
