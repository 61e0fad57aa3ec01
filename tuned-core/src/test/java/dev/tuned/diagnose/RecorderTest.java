package dev.tuned.diagnose;

import static dev.tuned.diagnose.Script.MEGABYTE;
import static dev.tuned.diagnose.Script.operator;
import static dev.tuned.diagnose.Script.task;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.Storage;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QueryOutline;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.util.SizeEstimator;
import org.junit.jupiter.api.Test;

class RecorderTest {
  private static final long MEMORY_LIMIT = 50 * MEGABYTE;

  private final Script script = new Script();

  @Test
  void missingTaskEventsMakeTheReportIncomplete() {
    Attempt stage = script.start(100, List.of());
    IntStream.range(0, 60).forEach(task -> script.recorder.taskEnded(stage, task(10, 1, 1)));

    assertThat(script.report().complete()).as("while the stage runs").isTrue();
    Report report = script.end(stage, 100, QueryOutline.NONE).report();

    assertThat(report.complete()).isFalse();
    assertThat(report.toString()).contains("incomplete", "only 60 of 100 tasks");
    assertThat(report.toHtml()).contains("incomplete", "only 60 of 100 tasks");
  }

  @Test
  void millionTasksInOneStageKeepExactTotalsAndTheirOutlier() {
    Attempt stage = script.start(1_000_000, List.of());
    for (int task = 0; task < 1_000_000; task++) {
      script.recorder.taskEnded(stage, task(task == 500_000 ? 99_999 : task % 1_000, 1, 1));
    }

    assertThat(SizeEstimator.estimate(script.recorder)).isLessThan(MEGABYTE);
    Spread times = script.end(stage, 1, QueryOutline.NONE).report().stages().get(0).taskMillis();
    assertThat(times.total()).isEqualTo(499_500_000L + 99_999);
    assertThat(times.median()).isBetween(450L, 550L);
    assertThat(times.profile()).hasSize(40).isSorted().endsWith(99_999L);
  }

  @Test
  void longStreamKeepsItsTotalsAndItsCostliestQueriesInBoundedMemory() {
    script.query(List.of(task(600_000, 1, 1)));
    List<Task> tasks =
        LongStream.range(0, 40).mapToObj(n -> task(200 + n, 999 + n, 999 + n)).toList();
    for (int batch = 0; batch < 25_000; batch++) {
      Operator plan = operator(Kind.SCAN, "", Map.of(Measure.ROWS, 999L + batch));
      for (int depth = 0; depth < 10; depth++) {
        plan = operator(Kind.FILTER, "", Map.of(Measure.ROWS, 999L + batch), plan);
      }
      script.query(plan, tasks);
    }

    Report report = script.report();

    assertThat(SizeEstimator.estimate(script.recorder)).isLessThan(MEMORY_LIMIT);
    assertThat(report.totals().tasks()).isEqualTo(1_000_001);
    assertThat(report.stages())
        .hasSizeLessThan(2_000)
        .extracting(StageSummary::id)
        .contains(0, 25_000);
    assertThat(report.findings())
        .extracting(Finding::rule)
        .containsExactly("repeated-action", "too-few-partitions");
    assertThat(report.findings().get(0).evidence()).contains("25,000 times");
    assertThat(report.queryCount()).isEqualTo(25_001);
    assertThat(report.toHtml()).contains("The 200 longest of 25,001 stages");
  }

  @Test
  void memoryStaysBoundedWhenNoEndEventEverArrives() {
    for (int id = 0; id < 10_000; id++) {
      Rdd cached = new Rdd(id, "cache", "map", "", 1, Storage.MEMORY, List.of());
      Attempt stage = script.start(1, List.of(cached));
      script.recorder.taskEnded(
          stage, new Task("executor " + id, Outcome.SUCCEEDED, 1, 0, 1, Traffic.NONE, 0, 0));
    }

    Report report = script.report();

    assertThat(SizeEstimator.estimate(script.recorder)).isLessThan(MEMORY_LIMIT);
    assertThat(report.stages()).hasSizeLessThan(2_500);
    assertThat(report.caches()).hasSize(200);
    assertThat(report.executors()).hasSize(2_000);
    assertThat(report.gaps()).singleElement().asString().contains("not followed");
  }

  @Test
  void planThatCannotBeReadLosesNoStage() {
    Attempt stage = script.start(1, List.of());
    script.recorder.taskEnded(stage, task(10, 1, 1));
    script.recorder.stageEnded(stage, 10, false, Set.of());

    assertThatThrownBy(
            () ->
                script.recorder.queryEnded(
                    0,
                    10,
                    null,
                    stages -> {
                      throw new LinkageError();
                    }))
        .isInstanceOf(LinkageError.class);

    assertThat(script.report().stages()).hasSize(1);
  }
}
