package dev.tuned.internal.stats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a sample says of a whole table's keys. */
class KeyCountsTest {
  private static final int SAMPLED = 10_000;
  private static final double ROWS = 1e7;

  private static KeyCounts sample(ToLongFunction<SplittableRandom> key) {
    SplittableRandom random = new SplittableRandom(1);
    KeyCounts.Tally tally = new KeyCounts.Tally();
    for (int row = 0; row < SAMPLED; row++) {
      tally.add(key.applyAsLong(random), ROWS / SAMPLED);
    }
    return tally.counts();
  }

  @ParameterizedTest
  @ValueSource(longs = {10, 1_000, 100_000})
  void distinctKeysAreCloseWhenTheyAreEven(long keys) {
    assertThat(sample(random -> random.nextLong(keys)).distinct())
        .isCloseTo((double) keys, withinPercentage(20));
  }

  @Test
  void uniqueKeysAreAsManyAsTheRows() {
    assertThat(sample(SplittableRandom::nextLong).distinct()).isCloseTo(ROWS, withinPercentage(1));
  }

  @Test
  void aKeyIsHotOnlyBeyondChance() {
    KeyCounts hot = sample(random -> random.nextInt(10) == 0 ? 7 : random.nextLong());

    assertThat(hot.hasHotKey()).isTrue();
    assertThat(hot.rowsOf(7)).isCloseTo(ROWS / 10, withinPercentage(10));
    assertThat(sample(random -> random.nextLong(10_000)).hasHotKey()).isFalse();
  }
}
