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
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A join shuffled a large side to meet one that was small enough to broadcast. */
final class MissedBroadcastRule extends FindingRule {
  private static final long SMALL_BYTES = 64 * MEGABYTE;
  private static final long LARGE_BYTES = 8 * MEGABYTE;
  private static final long SPARKS_LIMIT = 10 * MEGABYTE;
  private static final long HASH_JOINS_LIMIT = 50 * MEGABYTE;
  private static final int LEAST_RATIO = 10;

  MissedBroadcastRule() {
    super("missed-broadcast", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .steps(Kind.SHUFFLED_JOIN)
        .filter(join -> join.operator().children().size() == 2 && !join.action().streaming())
        .flatMap(join -> Stream.of(0, 1).flatMap(side -> judge(join, side, facts).stream()));
  }

  private Optional<Finding> judge(Step join, int side, Facts facts) {
    Operator small = join.operator().children().get(side).significant();
    Operator large = join.operator().children().get(1 - side).significant();
    long smallBytes = small.measure(Measure.BYTES);
    long largeBytes = large.measure(Measure.BYTES);
    boolean missed =
        JoinSides.canBroadcast(join.operator(), side)
            && small.is(Kind.SHUFFLE)
            && large.variant().equals("ENSURE_REQUIREMENTS")
            && smallBytes > 0
            && smallBytes <= Math.min(SMALL_BYTES, LargeBroadcastRule.limit(facts.cluster()) / 4)
            && largeBytes >= Math.max(LARGE_BYTES, LEAST_RATIO * smallBytes)
            && !isShuffleReused(join);
    if (!missed) {
      return Optional.empty();
    }
    List<Stage> stages = new ArrayList<>(join.stages());
    stages.addAll(join.action().stagesOf(large));
    String name = side == 0 ? "left" : "right";
    // Below Spark's own limit, only a hint keeps AQE from broadcasting, and hints stand.
    boolean curable =
        join.action().settings().adaptive()
            && !join.action().settings().ownBroadcastLimit()
            && smallBytes > SPARKS_LIMIT
            && smallBytes <= HASH_JOINS_LIMIT;
    return Optional.of(
        curedBy(
            curable ? "hashJoin" : "",
            join.action(),
            finding(
                join.action().codeLine(),
                stages,
                RecordedAction.millis(stages) / 2,
                Words.format(
                    "The join on %s shuffled %s to meet a %s side of only %s.",
                    Words.names(join.operator().keys()),
                    Words.size(largeBytes),
                    name,
                    Words.size(smallBytes)),
                "Wrap the "
                    + name
                    + " side in functions.broadcast(..), or use Tuned.saltedJoin, which measures it.")));
  }

  /** If a later step relies on the join's partitioning, a broadcast only moves the shuffle. */
  private static boolean isShuffleReused(Step join) {
    return join.action().outline().operators().stream()
        .filter(later -> later.is(Kind.SHUFFLED_JOIN, Kind.WINDOW))
        .flatMap(Operator::pipeline)
        .anyMatch(input -> input.equals(join.operator()));
  }
}
