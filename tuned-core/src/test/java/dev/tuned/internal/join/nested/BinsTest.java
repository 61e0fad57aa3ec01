package dev.tuned.internal.join.nested;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.plan.Expressions;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class BinsTest {
  @Property(tries = 300, seed = "1")
  void aGreaterValueIsNeverInAnEarlierBin(
      @ForAll @Size(min = 2, max = 20) double[] sample, @ForAll double value) {
    Bins bins =
        Bins.of(sample)
            .or(() -> Bins.of(new double[] {0, Double.MIN_VALUE}))
            .orElseThrow()
            .withPerStretch(1000);
    List<Integer> rising =
        DoubleStream.concat(
                Arrays.stream(sample),
                DoubleStream.of(
                    value,
                    Math.nextUp(value),
                    Double.NaN,
                    Double.NEGATIVE_INFINITY,
                    Double.POSITIVE_INFINITY))
            .sorted()
            .mapToObj(it -> (Integer) bins.binOf(Expressions.literal(it)).eval(null))
            .toList();

    assertThat(rising).isSorted().startsWith(0).endsWith(bins.count());
  }

  @Test
  void binsAreNarrowWhereTheValuesAreDense() {
    Bins bins =
        Bins.of(IntStream.range(0, 1000).mapToDouble(it -> Math.pow(1.02, it)).toArray())
            .orElseThrow();

    assertThat(bins.shareBelow(Math.pow(1.02, 500))).isBetween(0.45, 0.55);
  }

  @Test
  void oneValueMakesNoBins() {
    assertThat(Bins.of(new double[] {-0.0, 0.0, Double.NaN})).isEmpty();
  }
}
