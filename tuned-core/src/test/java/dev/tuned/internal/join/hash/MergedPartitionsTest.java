package dev.tuned.internal.join.hash;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.ByName;
import dev.tuned.internal.compat.Scala;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.adaptive.ShufflePartitionsUtil$;
import org.junit.jupiter.api.Test;
import scala.Option;

class MergedPartitionsTest {
  @Test
  void sparkGivesNoTaskMoreThanTheLargestRun() {
    SplittableRandom random = new SplittableRandom(13);
    int checked = 0;
    for (int round = 0; round < 3000; round++) {
      int scale = random.nextInt(2, 10);
      long[] bytes =
          random
              .ints(random.nextInt(2, 30), 0, scale)
              .mapToLong(n -> random.nextLong(1L << n))
              .toArray();
      long target = random.nextLong(1, 200);
      long tooSmall = random.nextLong(1, 40);
      MergedPartitions merged = new MergedPartitions(bytes, target, tooSmall);
      for (CoalescedPartitionSpec run : sparksRuns(bytes, target, random.nextInt(1, 9), tooSmall)) {
        long[] inRun = new long[bytes.length];
        Arrays.fill(inRun, run.startReducerIndex(), run.endReducerIndex(), 1);
        Arrays.setAll(inRun, at -> Math.min(inRun[at], bytes[at]));
        assertThat(merged.largestSumOf(inRun))
            .as("%s of %s, from %s to %s", run, Arrays.toString(bytes), tooSmall, target)
            .isEqualTo(Arrays.stream(inRun).sum());
        checked++;
      }
    }
    assertThat(checked).isGreaterThan(3000);
  }

  private static List<CoalescedPartitionSpec> sparksRuns(
      long[] bytes, long target, int leastTasks, long tooSmall) {
    Object shuffles =
        ByName.call(
            ShufflePartitionsUtil$.MODULE$,
            "coalescePartitions",
            Scala.seq(List.of(Option.apply(new MapOutputStatistics(0, bytes)))),
            Scala.seq(List.of(Option.empty())),
            target,
            leastTasks,
            tooSmall);
    return Scala.list(shuffles, Object.class).stream()
        .flatMap(runs -> Scala.list(runs, CoalescedPartitionSpec.class).stream())
        .toList();
  }
}
