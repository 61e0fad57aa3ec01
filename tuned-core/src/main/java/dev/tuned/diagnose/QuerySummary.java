package dev.tuned.diagnose;

import java.time.Duration;
import java.util.List;

/**
 * One call of the user's, such as a {@code count} or a MERGE, with all that ran for it.
 *
 * @param id its id on the SQL tab of the Spark UI; -1 for a job that has none
 * @param call Spark's method, such as {@code write.saveAsTable}; empty if unknown
 * @param sql its text with {@code ?} for each literal; empty if it has none, or that is unknown
 * @param tables the tables and folders that it wrote and read, at most 20
 * @param start the time from the opening of the scope
 * @param driverTime the time with no job running, since the query before it ended
 * @param failure the kind of failure; empty if there was none
 * @param stages the ids of the stages that did its work
 * @param overheadStages the ids of those in which Delta read its log, or Tuned measured
 * @param plan its operators, each before those that feed it; at most 200
 * @param decisions what Tuned's rules and helpers did to it
 */
public record QuerySummary(
    long id,
    String codeLine,
    String call,
    String sql,
    List<String> tables,
    Duration start,
    Duration time,
    Duration driverTime,
    String failure,
    List<Integer> stages,
    List<Integer> overheadStages,
    List<PlanStep> plan,
    List<DecisionSummary> decisions) {

  /** Copies the lists. */
  public QuerySummary {
    tables = List.copyOf(tables);
    stages = List.copyOf(stages);
    overheadStages = List.copyOf(overheadStages);
    plan = List.copyOf(plan);
    decisions = List.copyOf(decisions);
  }

  /**
   * An operator in a plan. Sorts and projections are left out.
   *
   * @param depth 0 for a root, and one more for each operator that it feeds
   * @param detail its table, keys or functions
   * @param rows the rows that it produced; -1 if unknown
   * @param time its own time, summed over tasks; zero where Spark measures none
   * @param stages the stages that end in it
   */
  public record PlanStep(
      int depth, String operator, String detail, long rows, Duration time, List<Integer> stages) {
    /** Copies the stages. */
    public PlanStep {
      stages = List.copyOf(stages);
    }
  }
}
