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
import dev.tuned.internal.events.ScanSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A scan reads far more than the query needs. */
final class NoPushdownRule extends FindingRule {
  private static final double MOST_KEPT_SHARE = 0.25;
  private static final int MANY_FILES = 20;

  NoPushdownRule() {
    super("no-pushdown", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return Stream.of(
            facts.steps(Kind.FILTER).flatMap(filter -> unpruned(filter, facts.ran()).stream()),
            facts
                .scans()
                .filter(scan -> scan.source().mergesSchemas())
                .filter(scan -> !facts.ran() || scan.source().pieces() >= MANY_FILES)
                .map(this::mergesSchemas),
            rowFormatsReadAgain(facts))
        .flatMap(Function.identity());
  }

  /** Reading all of a table is no fault, unless most of it is then thrown away. */
  private Optional<Finding> unpruned(Step filter, boolean ran) {
    Operator scan = filter.operator().children().get(0).significant();
    ScanSource source = scan.source();
    if (source == null
        || source.unusedPartitionColumns().isEmpty()
        || source.filterColumns().isEmpty()) {
      return Optional.empty();
    }
    double kept = (double) filter.operator().rows() / Math.max(1, scan.rows());
    if (ran && (scan.rows() < Stage.MANY_ROWS || kept > MOST_KEPT_SHARE)) {
      return Optional.empty();
    }
    String partitions = Words.names(source.unusedPartitionColumns());
    return Optional.of(
        finding(
            filter,
            Math.round(filter.millis() * (1 - kept)),
            Words.format(
                "Every partition of %s is read, because the filter is on %s and not on %s.%s",
                source.name(),
                Words.names(source.filterColumns()),
                partitions,
                ran ? " It keeps " + Words.percent(kept) + " of the rows." : ""),
            "Filter on " + partitions + " too, or partition the table by what is filtered on."));
  }

  private Finding mergesSchemas(Step scan) {
    return finding(
        scan,
        scan.millis() / 2,
        "The read of "
            + scan.source().name()
            + " merges schemas, which opens every file before the query starts.",
        "Turn mergeSchema off, and give the reader the schema if the files differ.");
  }

  private Stream<Finding> rowFormatsReadAgain(Facts facts) {
    return facts
        .scans()
        .filter(scan -> scan.source().isRowFormat() && !scan.action().streaming())
        .filter(scan -> scan.stages().stream().anyMatch(NoPushdownRule::isWholeAndSubstantial))
        .collect(
            Collectors.groupingBy(
                scan -> scan.source().identity(), LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .filter(scans -> scans.size() > 1)
        .map(this::readAgain);
  }

  private static boolean isWholeAndSubstantial(Stage stage) {
    return stage.isSubstantial() && !stage.isPartial();
  }

  private Finding readAgain(List<Step> scans) {
    Step repeat = scans.get(1);
    List<Stage> stages = scans.stream().flatMap(scan -> scan.stages().stream()).distinct().toList();
    return finding(
        repeat.action().codeLine(),
        stages,
        RecordedAction.millis(stages) * (scans.size() - 1) / scans.size(),
        Words.format(
            "%s is %s, and was parsed whole %d times.",
            repeat.source().name(),
            repeat.source().format().toUpperCase(Locale.ROOT),
            scans.size()),
        "Convert it once with Tuned.write(dataset).parquet(path), and read that.");
  }
}
