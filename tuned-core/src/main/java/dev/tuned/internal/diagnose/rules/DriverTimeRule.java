package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.RecordedStatement;
import dev.tuned.internal.events.QueryOutline;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** The executors waited while the driver built a plan, or did other work of its own. */
final class DriverTimeRule extends FindingRule {
  private static final int MANY_COLUMNS = 100;
  private static final long NOTICEABLE_MILLIS = 2_000;

  /** With no cause in the plan, only a wait that no warm-up explains is a finding. */
  private static final long LONG_MILLIS = 30_000;

  private static final int MIN_SHARE_DIVISOR = 10;
  private static final String ONE_SELECT =
      "Add all the columns in one call of withColumns or select. Spark analyzes the whole plan again for each withColumn.";

  DriverTimeRule() {
    super("driver-time", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.statements().stream()
        .filter(statement -> !statement.isStreaming())
        .flatMap(
            statement ->
                judge(statement, facts).map(finding -> finding.in(statement.label())).stream());
  }

  private Optional<Finding> judge(RecordedStatement statement, Facts facts) {
    long idle = statement.driverMillis();
    String wait =
        facts.ran() ? "No job ran for " + Words.time(idle) + " before and during the query. " : "";
    int stacked = most(statement, QueryOutline::stackedProjections);
    if (stacked >= MANY_COLUMNS) {
      return finding(
          statement,
          wait
              + "Its plan has "
              + stacked
              + " projections on top of one another, as withColumn in a loop makes.",
          ONE_SELECT);
    }
    if (statement.codeLine().startsWith("<")) {
      return Optional.empty(); // A shell's driver waits for its user to type.
    }
    int columns = most(statement, QueryOutline::computedColumns);
    if (columns >= MANY_COLUMNS
        && idle >= Math.max(NOTICEABLE_MILLIS, RecordedAction.millis(statement.stages()))) {
      return finding(
          statement,
          wait + "It computes " + columns + " columns, perhaps by withColumn in a loop.",
          ONE_SELECT);
    }
    if (idle < Math.max(LONG_MILLIS, facts.totals().time().toMillis() / MIN_SHARE_DIVISOR)) {
      return Optional.empty();
    }
    return finding(
            statement,
            wait
                + "The driver was planning, listing or committing files, running your own code, or waiting.",
            "A thread dump of the driver shows which. If it is your own code, move that into tasks, or set"
                + " spark.dynamicAllocation.enabled=true to give the executors back meanwhile.")
        .map(finding -> finding.with(Severity.INFO));
  }

  private static int most(RecordedStatement statement, ToIntFunction<QueryOutline> figure) {
    return statement
        .actionsOf(Owner.USER)
        .map(RecordedAction::outline)
        .mapToInt(figure)
        .max()
        .orElse(0);
  }

  private Optional<Finding> finding(RecordedStatement statement, String evidence, String remedy) {
    return Optional.of(
        finding(statement.codeLine(), List.of(), statement.driverMillis(), evidence, remedy));
  }
}
