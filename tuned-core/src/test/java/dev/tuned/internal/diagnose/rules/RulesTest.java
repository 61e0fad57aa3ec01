package dev.tuned.internal.diagnose.rules;

import static dev.tuned.diagnose.Script.MEGABYTE;
import static dev.tuned.diagnose.Script.operator;
import static dev.tuned.diagnose.Script.task;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Script;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.MemoryRecorder;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.Storage;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.JoinCondition;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QueryOutline.Part;
import dev.tuned.internal.events.QuerySettings;
import dev.tuned.internal.events.ScanSource;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RulesTest {
  private static final List<Task> EVEN = Collections.nCopies(8, task(1_000, 100_000, MEGABYTE));

  private static Task taskWith(
      Outcome outcome, long gcMillis, Traffic traffic, long spilledMemory) {
    return new Task(
        "1", outcome, 10_000, gcMillis, 100_000, traffic, 1_000 * MEGABYTE, spilledMemory);
  }

  private static Script stageOf(Task each) {
    return new Script().query(Collections.nCopies(8, each));
  }

  private static Operator shuffle(long megabytes) {
    return operator(
        Kind.SHUFFLE, "ENSURE_REQUIREMENTS", Map.of(Measure.BYTES, megabytes * MEGABYTE));
  }

  private static Operator scan(int identity, long rows) {
    ScanSource source =
        new ScanSource(identity, "t", "parquet", 1, 1, true, false, List.of(), List.of());
    return new Operator(
        Kind.SCAN,
        "Scan",
        "",
        JoinCondition.OTHER,
        List.of(),
        List.of(),
        List.of(),
        Map.of(Measure.ROWS, rows),
        source,
        Set.of(0, 1),
        List.of());
  }

  @Test
  void evenBusyStageDrawsNothing() {
    assertThat(new Script().query(EVEN).report().findings()).isEmpty();
  }

  @Test
  void findingsAreRankedByCostMergedByLineAndCriticalWhenTheyDominate() {
    List<Task> collecting =
        Collections.nCopies(8, taskWith(Outcome.SUCCEEDED, 3_000, Traffic.NONE, 0));
    Script script =
        new Script().query(collecting).query(collecting).query(List.of(task(80_000, 1, 1)));

    List<Finding> findings = script.report().findings();

    assertThat(findings).extracting(Finding::rule).containsExactly("too-few-partitions", "gc");
    assertThat(findings)
        .extracting(Finding::severity)
        .containsExactly(Severity.CRITICAL, Severity.WARNING);
    assertThat(findings).extracting(finding -> finding.cost().toSeconds()).containsExactly(70L, 6L);
    assertThat(findings.get(1).occurrences()).isEqualTo(2);
    assertThat(findings.get(1).stages()).containsExactly(0, 1);
    assertThat(findings.get(1).codeLine()).isEqualTo("Job.java:7");
  }

  @ParameterizedTest
  @CsvSource({"4, 3000, 50000, 1", "5, 3000, 50000, 0", "1, 2999, 50000, 0", "1, 9000, 10, 0"})
  void tooFewPartitions(int tasks, long millis, long rows, int findings) {
    Script script = new Script().query(Collections.nCopies(tasks, task(millis, rows, 1)));

    assertThat(script.findings("too-few-partitions")).hasSize(findings);
  }

  @Test
  void narrowStageBesideAWideOneLeavesNoCoreIdle() {
    Script script = new Script().query(List.of(task(5_000, 100_000, 1)));
    script.now = 0;
    script.query(Collections.nCopies(7, task(5_000, 100_000, 1)));

    assertThat(script.findings("too-few-partitions")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"500, 99, 0, 1", "499, 5, 0, 0", "5000, 100, 0, 0", "5000, 5, 1, 0"})
  void tooManyPartitions(int tasks, long millis, long megabytes, int findings) {
    Script script =
        new Script().query(Collections.nCopies(tasks, task(millis, 1, megabytes * MEGABYTE)));

    assertThat(script.findings("too-many-partitions")).hasSize(findings);
  }

  @ParameterizedTest
  @CsvSource({"100, 299, 0, Tuned.write", "365, 9, 365, fewer values", "99, 1, 0,", "100, 300, 0,"})
  void smallFilesWritten(long files, long megabytes, long folders, String remedy) {
    Script script = new Script();
    Attempt stage = script.start(0, List.of());
    script.recorder.filesWritten(stage.stage(), new Written(files, megabytes * MEGABYTE, folders));

    assertThat(script.end(stage, 1, QueryOutline.NONE).findings("small-files"))
        .hasSize(remedy == null ? 0 : 1)
        .allMatch(finding -> finding.remedy().contains(remedy));
  }

  @ParameterizedTest
  @CsvSource({
    "Inner, 64, 640, 1",
    "Inner, 65, 6500, 0",
    "Inner, 64, 639, 0",
    "LeftOuter, 640, 1, 1",
    "LeftOuter, 1, 640, 0",
    "LeftAnti, 1, 640, 0",
    "FullOuter, 640, 1, 0"
  })
  void missedBroadcast(String type, long left, long right, int findings) {
    Operator join = operator(Kind.SHUFFLED_JOIN, type, Map.of(), shuffle(left), shuffle(right));

    assertThat(new Script().query(join, EVEN).findings("missed-broadcast")).hasSize(findings);
  }

  @ParameterizedTest
  @CsvSource({"256, 1", "255, 0"})
  void largeBroadcast(long megabytes, int findings) {
    Operator broadcast = operator(Kind.BROADCAST, "", Map.of(Measure.BYTES, megabytes * MEGABYTE));

    assertThat(new Script().query(broadcast, EVEN).findings("large-broadcast")).hasSize(findings);
  }

  @ParameterizedTest
  @CsvSource({"10000, 1000, 1", "10000, 999, 0", "1000000000, 10, 0"})
  void cartesianJoin(long left, long right, int findings) {
    Operator join =
        operator(Kind.NESTED_LOOP_JOIN, "Inner", Map.of(), scan(1, left), scan(2, right));

    assertThat(new Script().query(join, EVEN).findings("cartesian-join")).hasSize(findings);
  }

  @ParameterizedTest
  @CsvSource({"1000, 1", "999, 0"})
  void sharedDatasetIsRecomputedOnlyIfItReadsMostOfTheRows(long sharedRows, int findings) {
    QueryOutline outline =
        new QueryOutline(
            List.of(scan(1, sharedRows), scan(2, 1_000)),
            List.of(new Part(7, List.of("Join"), Set.of(1))),
            "",
            0,
            0);
    Script script = new Script().query(outline, EVEN);

    assertThat(script.findings("recomputed")).isEmpty();
    assertThat(script.query(outline, EVEN).findings("recomputed")).hasSize(findings);
  }

  @ParameterizedTest
  @CsvSource({"2000, 1", "1999, 0"})
  void gc(long gcMillis, int findings) {
    Script script = stageOf(taskWith(Outcome.SUCCEEDED, gcMillis, Traffic.NONE, 0));

    assertThat(script.findings("gc")).hasSize(findings);
  }

  @Test
  void spillGivesThePartitionsAndTheHeapToSet() {
    Traffic traffic = new Traffic(0, 0, 400 * MEGABYTE, 0, 300 * MEGABYTE, 0);
    Script script = stageOf(taskWith(Outcome.SUCCEEDED, 0, traffic, 1_000 * MEGABYTE));

    assertThat(script.findings("spill").get(0).remedy()).contains("at least 32", "InBytes=100m");
    // Four tasks of 2,000 MB, a fifth more, over the pool's 60%, and Spark's reserve of 300 MB.
    assertThat(script.findings("executor-memory").get(0).remedy())
        .isEqualTo("Set spark.executor.memory=16g.");
  }

  @ParameterizedTest
  @CsvSource({
    "OUT_OF_HEAP, spark.executor.memory=16g",
    "OUT_OF_OVERHEAD, 'memoryOverhead: try 3328m'"
  })
  void runningOutOfMemoryIsCritical(Outcome outcome, String remedy) {
    Finding finding =
        stageOf(taskWith(outcome, 0, Traffic.NONE, 0)).findings("executor-memory").get(0);

    assertThat(finding.severity()).isEqualTo(Severity.CRITICAL);
    assertThat(finding.remedy()).contains(remedy);
  }

  @ParameterizedTest
  @CsvSource({
    "8000, 3000, 1, 9984m",
    "8000, 0, 1,",
    "2048, 0, 30, 2560m",
    "2048, 0, 29,",
    "4096, 0, 30,"
  })
  void heapIsJudgedByItsPeak(long peakMegabytes, long gcMillis, int stages, String size) {
    Script script = new Script();
    for (int stage = 0; stage < stages; stage++) {
      script.query(Collections.nCopies(8, taskWith(Outcome.SUCCEEDED, gcMillis, Traffic.NONE, 0)));
    }
    script.recorder.heapSeen("1", peakMegabytes * MEGABYTE);

    assertThat(script.findings("executor-memory"))
        .hasSize(size == null ? 0 : 1)
        .allMatch(finding -> finding.remedy().contains("memory=" + size));
  }

  @ParameterizedTest
  @CsvSource({"FETCH_FAILED, shuffle.service.enabled", "EXECUTOR_LOST, decommission", "KILLED,"})
  void workThatWasLostAndRetriedIsAWarning(Outcome outcome, String remedy) {
    Script script = new Script();
    Attempt stage = script.start(8, List.of());
    script.recorder.taskEnded(stage, taskWith(outcome, 0, Traffic.NONE, 0));
    EVEN.forEach(task -> script.recorder.taskEnded(stage, task));

    assertThat(script.end(stage, 60_000, QueryOutline.NONE).findings("failure"))
        .hasSize(remedy == null ? 0 : 1)
        .allMatch(
            finding -> finding.remedy().contains(remedy) && finding.severity() == Severity.WARNING);
  }

  @ParameterizedTest
  @CsvSource({"30000, 0, thread dump", "29999, 0,", "2000, 100, withColumns", "1999, 100,"})
  void timeOnTheDriver(long idleMillis, int columns, String remedy) {
    Script script = new Script().query(EVEN);
    script.now += idleMillis;
    script.query(new QueryOutline(List.of(), List.of(), "", 0, columns), EVEN);

    assertThat(script.findings("driver-time"))
        .hasSize(remedy == null ? 0 : 1)
        .allMatch(
            finding ->
                finding.remedy().contains(remedy) && finding.cost().toMillis() == idleMillis);
  }

  @ParameterizedTest
  @CsvSource({
    "20, spark.app.name, any, hashJoin",
    "1, spark.app.name, any, ''",
    "60, spark.app.name, any, ''",
    "20, spark.sql.autoBroadcastJoinThreshold, -1, ''",
    "20, spark.sql.adaptive.enabled, false, ''",
    "20, spark.tuned.rules.enabled, true, ''"
  })
  void aJobIsSentToTunedsRulesOnlyIfTheyWouldBroadcast(
      long megabytes, String key, String value, String rule) {
    Operator join =
        operator(Kind.SHUFFLED_JOIN, "Inner", Map.of(), shuffle(640), shuffle(megabytes));
    Script script = new Script();
    script.settings = QuerySettings.from(Map.of(key, value)::getOrDefault);

    assertThat(script.query(join, EVEN).findings("missed-broadcast"))
        .extracting(Finding::tunedRule)
        .containsExactly(rule);
  }

  @Test
  void driverMemoryMustKeepGrowing() {
    assertThat(driverFindings(reading -> 500 + reading / 10)).hasSize(1);
    assertThat(driverFindings(reading -> 500 + reading / 100)).as("too slowly").isEmpty();
    assertThat(driverFindings(reading -> Math.min(3_000, 500 + reading))).as("levelled").isEmpty();
    assertThat(driverFindings(reading -> 500 + reading % 1_000)).as("sawtooth").isEmpty();
  }

  private static List<Finding> driverFindings(IntToLongFunction megabytes) {
    MemoryRecorder memory = new MemoryRecorder(null, false);
    IntStream.range(0, 10_000)
        .forEach(n -> memory.liveDriverHeapSeen(megabytes.applyAsLong(n) * MEGABYTE));
    assertThat(memory.driverHeap()).hasSizeLessThanOrEqualTo(64);
    Script script = new Script();
    IntStream.range(0, 10).forEach(stage -> script.query(EVEN));
    Facts base = script.facts();
    return FindingRules.apply(
        new Facts(
            true,
            base.cluster(),
            base.totals(),
            base.statementCount(),
            base.statements(),
            List.of(),
            List.of(),
            List.of(),
            memory.driverHeap()));
  }

  @ParameterizedTest
  @CsvSource({"10, 0, 0", "10, 1, 1", "9, 0, 1"})
  void cacheIsEvictedWhenPartitionsLeaveMemoryOrNeverFit(int stored, int evicted, int findings) {
    List<Rdd> rdds =
        List.of(
            new Rdd(2, "reader", "map", "", 10, Storage.NONE, List.of(1)),
            new Rdd(1, "cache", "map", "", 10, Storage.MEMORY, List.of()));
    Script script = new Script();
    Attempt first = script.start(10, rdds);
    IntStream.range(0, stored)
        .forEach(block -> script.recorder.blockChanged(1, block, MEGABYTE, 0));
    IntStream.range(0, evicted)
        .forEach(block -> script.recorder.blockChanged(1, block, 0, MEGABYTE));
    script.end(first, 1, QueryOutline.NONE).end(script.start(10, rdds), 1, QueryOutline.NONE);

    assertThat(script.findings("cache-evicted")).hasSize(findings);
  }
}
