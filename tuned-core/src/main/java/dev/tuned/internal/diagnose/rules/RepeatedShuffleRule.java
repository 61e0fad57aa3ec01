package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Several queries shuffled one table by the same columns, for a join or a grouping. */
final class RepeatedShuffleRule extends FindingRule {
  /** Bucketing costs a shuffle and a write, so it pays from about the third use. */
  private static final int LEAST_QUERIES = 3;

  private record Target(int table, String name, List<String> keys) {}

  RepeatedShuffleRule() {
    super("repeated-shuffle", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    Map<Target, List<Step>> shuffles = new LinkedHashMap<>();
    facts
        .steps(Kind.SHUFFLE)
        .filter(step -> step.operator().variant().equals("ENSURE_REQUIREMENTS"))
        .filter(step -> step.operator().rows() >= 2 * Stage.MANY_ROWS && !step.action().streaming())
        .forEach(
            step ->
                target(step.operator())
                    .ifPresent(
                        target ->
                            shuffles.computeIfAbsent(target, key -> new ArrayList<>()).add(step)));
    return shuffles.entrySet().stream()
        .filter(entry -> queries(entry.getValue()) >= LEAST_QUERIES)
        .map(entry -> finding(entry.getKey(), entry.getValue()));
  }

  private static long queries(List<Step> shuffles) {
    return shuffles.stream().map(step -> step.action().stages().get(0).id()).distinct().count();
  }

  /** Returns the table, if the shuffle moves most of its rows by its own columns. */
  private static Optional<Target> target(Operator shuffle) {
    List<Operator> input = shuffle.pipeline().toList();
    List<Operator> scans = input.stream().filter(step -> step.is(Kind.SCAN)).toList();
    if (scans.size() != 1
        || !input.stream()
            .allMatch(step -> step.is(Kind.SCAN, Kind.FILTER, Kind.PARTIAL_AGGREGATE))) {
      return Optional.empty();
    }
    Operator scan = scans.get(0);
    return Optional.ofNullable(scan.source())
        .filter(source -> source.identity() != 0 && !source.isDelta())
        .filter(source -> !shuffle.keys().isEmpty() && scan.keys().containsAll(shuffle.keys()))
        .filter(source -> 2 * shuffle.rows() >= scan.rows())
        .map(source -> new Target(source.identity(), source.name(), shuffle.keys()));
  }

  private Finding finding(Target target, List<Step> shuffles) {
    List<Stage> stages = shuffles.stream().flatMap(step -> step.stages().stream()).toList();
    long bytes =
        shuffles.stream().mapToLong(step -> step.operator().measure(Measure.SHUFFLED_BYTES)).sum();
    return finding(
        shuffles.get(0).action().codeLine(),
        stages,
        RecordedAction.millis(stages) / 2,
        Words.format(
            "%d queries shuffled %s by %s, %s in all.",
            queries(shuffles), target.name, Words.names(target.keys), Words.size(bytes)),
        Words.format(
            "Store it bucketed, with Tuned.write(dataset).bucketBy(%s).saveAsTable(name),"
                + " and read that table.",
            Words.quoted(target.keys)));
  }
}
