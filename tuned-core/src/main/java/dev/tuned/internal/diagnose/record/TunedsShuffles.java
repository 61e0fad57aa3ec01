package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.ScanSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Recognizes the work of {@code smartRepartition} in later queries. It decides once, and what it
 * returns looks like any other repartition, in however many queries.
 */
final class TunedsShuffles {
  static final String HELPER = "smartRepartition";
  private static final int MAX_SHUFFLES = 200;

  private final Map<List<Object>, DecisionSummary> decided = new LinkedHashMap<>();

  void recognize(QueryOutline outline, StatementRecorder statement) {
    Optional<DecisionSummary> own = statement.decisionOf(HELPER);
    for (Operator operator : outline.operators()) {
      if (operator.is(Kind.COALESCE) || operator.variant().startsWith("REPARTITION")) {
        List<Object> shape = shapeOf(operator);
        own.ifPresent(decision -> decided.putIfAbsent(shape, decision));
        Optional.ofNullable(decided.get(shape)).ifPresent(statement::decided);
        Bounds.trim(decided, MAX_SHUFFLES, forgotten -> {});
      }
    }
  }

  private static List<Object> shapeOf(Operator shuffle) {
    return List.of(
        shuffle.kind(),
        shuffle.keys(),
        shuffle.measure(Measure.PARTITIONS),
        shuffle
            .upstream()
            .flatMap(input -> Stream.ofNullable(input.source()))
            .map(ScanSource::name)
            .collect(Collectors.toSet()));
  }
}
