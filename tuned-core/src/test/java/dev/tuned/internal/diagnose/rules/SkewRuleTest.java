package dev.tuned.internal.diagnose.rules;

import static dev.tuned.diagnose.Script.MEGABYTE;
import static dev.tuned.diagnose.Script.operator;
import static dev.tuned.diagnose.Script.task;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.diagnose.Script;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QuerySettings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SkewRuleTest {
  private static List<Task> withOneLike(Task odd) {
    return Stream.concat(
            Collections.nCopies(7, task(1_000, 100_000, MEGABYTE)).stream(), Stream.of(odd))
        .toList();
  }

  private static Operator shuffle(String origin, long largestMegabytes) {
    return operator(
        Kind.SHUFFLE, origin, Map.of(Measure.LARGEST_PARTITION_BYTES, largestMegabytes * MEGABYTE));
  }

  private static Operator join(String type, Operator left, Operator right) {
    return operator(Kind.SHUFFLED_JOIN, type, Map.of(), left, right);
  }

  private static String evidence(Script script, Operator plan) {
    List<Task> tasks = withOneLike(task(60_000, 9_000_000, 900 * MEGABYTE));
    return script.query(plan, tasks).findings("skew").get(0).evidence();
  }

  @ParameterizedTest
  @CsvSource({
    "2000, 400000, 1, true",
    "2000, 100000, 4, true",
    "1999, 400000, 4, false",
    "2000, 399999, 3, false",
    "60000, 100000, 1, false"
  })
  void needsBothMoreTimeAndMoreData(long millis, long rows, long megabytes, boolean drawn) {
    Script script = new Script().query(withOneLike(task(millis, rows, megabytes * MEGABYTE)));

    assertThat(script.findings("skew")).hasSize(drawn ? 1 : 0);
  }

  @Test
  void hotTaskThatTheStageDidNotWaitForIsNoFinding() {
    List<Task> tasks = new ArrayList<>(Collections.nCopies(800, task(1_000, 100_000, MEGABYTE)));
    tasks.add(task(10_000, 1_000_000, 10 * MEGABYTE));

    assertThat(new Script().query(tasks).findings("skew")).isEmpty();
  }

  @Test
  void unevenInputIsNotCalledAHotKey() {
    Script script = new Script().query(withOneLike(task(9_000, 900_000, 0)));

    assertThat(script.findings("skew")).singleElement().asString().contains("The input in stage 0");
  }

  @ParameterizedTest
  @CsvSource({
    "FullOuter, ENSURE_REQUIREMENTS, 900, 1, never splits a full outer join",
    "LeftOuter, ENSURE_REQUIREMENTS, 1, 900, optional side",
    "RightOuter, ENSURE_REQUIREMENTS, 900, 1, optional side",
    "Inner, REPARTITION_BY_COL, 900, 1, bucketed or repartitioned",
    "LeftOuter, ENSURE_REQUIREMENTS, 200, 1, '200 MB, is under the 256 MB'",
    "Inner, ENSURE_REQUIREMENTS, 900, 1, not far enough above the median"
  })
  void saysWhyAqeDidNotSplitAJoin(String type, String origin, long left, long right, String why) {
    Operator join = join(type, shuffle(origin, left), shuffle("ENSURE_REQUIREMENTS", right));

    assertThat(evidence(new Script(), join)).contains("join on k", why);
  }

  @Test
  void blamesALaterOperatorASettingOrTheMapOutputs() {
    Operator hot = shuffle("ENSURE_REQUIREMENTS", 900);
    Operator join = join("Inner", hot, shuffle("ENSURE_REQUIREMENTS", 1));
    Script switchedOff = new Script();
    switchedOff.settings = new QuerySettings(true, false, 256 * MEGABYTE, false, false);
    Operator split = join("Inner", hot.with(Map.of(Measure.SPLIT_PARTITIONS, 1L)), hot);

    assertThat(evidence(new Script(), operator(Kind.AGGREGATE, "", Map.of(), join)))
        .contains("join on k", "a later operator");
    assertThat(evidence(switchedOff, join)).contains("skewJoin.enabled is false");
    assertThat(evidence(new Script(), split)).contains("AQE split it, but");
  }
}
