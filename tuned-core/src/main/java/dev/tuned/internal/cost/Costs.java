package dev.tuned.internal.cost;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.DistinctValues;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.internal.SQLConf;

/**
 * What Spark's operators cost, in nanoseconds of one core for each row. The figures are rough, and
 * only their ratios matter: a rule acts where one plan is clearly cheaper than the other.
 */
public final class Costs {
  /** Reading one column of a columnar file. */
  public static final double SCAN = 12;

  /** Looking a key up in a broadcast table. */
  public static final double PROBE = 30;

  /** Collecting a row at the driver, and adding it to a broadcast table, while other cores wait. */
  public static final double BROADCAST = 800;

  /** Writing a row to a shuffle, reading it, and sorting or hashing it. */
  public static final double SHUFFLE = 400;

  /** Shuffling and sorting a row, and buffering it with the rest of its window partition. */
  public static final double WINDOW = 700;

  /** Adding a key to a Bloom filter, or testing one. */
  public static final double BLOOM = 50;

  /** Making a pair of rows whose keys are equal. */
  public static final double MATCH = 15;

  /** Testing one pair of rows in a nested loop join. */
  public static final double PAIR = 5;

  /** Parsing a row of CSV or JSON. */
  private static final double PARSE = 800;

  private static final double GROUP = 25;
  private static final double FIXED_KEY = 8;
  private static final double TEXT_KEY = 50;
  private static final double FUNCTION = 8;

  /** A hash table with more groups than this no longer fits the processor's cache. */
  private static final double CACHED_GROUPS = 30_000;

  private static final double CACHE_MISS = 70;

  /** The time that a further stage takes to plan, compile and schedule, while every core waits. */
  private static final double STAGE_NANOS = 60e6;

  /** The native engine is about this much quicker for each row, but not for each stage. */
  private static final double NATIVE_SPEED = 3;

  /** Most of a query's tables are small, or have been sampled for an earlier query. */
  private static final double SAMPLES_PER_STAGE = 3;

  private static final double ROWS_PER_TASK = 4e6;

  private final SQLConf conf;
  private final Estimates estimates;
  private final int cores;
  private final double stage;

  Costs(SparkSession spark, Estimates estimates) {
    this.estimates = estimates;
    conf = spark.sessionState().conf();
    cores = Sessions.cores(spark);
    stage = STAGE_NANOS * cores * (NativePlans.isOn(spark) ? NATIVE_SPEED : 1);
  }

  public Estimates estimates() {
    return estimates;
  }

  /** Returns the fixed cost of one more stage, in all. */
  public double stage() {
    return stage;
  }

  /**
   * Returns whether saving so much on each row of the plan's largest source could repay the
   * samples.
   */
  public boolean mayRepay(LogicalPlan plan, double savingPerRow) {
    return estimates.largestSource(plan) * savingPerRow
        >= stage * Math.max(1, Plans.leaves(plan).size() / SAMPLES_PER_STAGE);
  }

  /** Returns how many times longer a stage takes if one task gets this share of its rows. */
  public double slowdown(double share) {
    return Math.max(1, share * cores);
  }

  /** Returns what a join costs for each row of one side. */
  public double join(Join join, boolean left) {
    if (!Broadcasts.isChosen(join, conf)) {
      return SHUFFLE;
    }
    return Broadcasts.isBuildSide(join, left, conf) ? BROADCAST : PROBE;
  }

  /** Returns the least that a hash aggregate costs for each row. */
  public static double grouping(List<? extends Expression> keys, long functions) {
    return GROUP
        + FUNCTION * functions
        + keys.stream()
            .mapToDouble(key -> Shapes.isFixed(key.dataType()) ? FIXED_KEY : TEXT_KEY)
            .sum();
  }

  /** Returns what an aggregate costs in all, with the shuffle of each task's groups. */
  public double aggregate(
      double rows, double groups, List<? extends Expression> keys, long functions) {
    double tasks = Math.max(cores, rows / ROWS_PER_TASK);
    double groupsPerTask = DistinctValues.among(rows / tasks, groups);
    double misses = Math.max(0, 1 - CACHED_GROUPS / groupsPerTask);
    double each = grouping(keys, functions);
    return rows * (each + misses * CACHE_MISS)
        + Math.min(rows, tasks * groupsPerTask) * (SHUFFLE + each);
  }

  /** Returns what an operator costs for each row of a child, apart from what lies above it. */
  public double perRow(LogicalPlan operator, LogicalPlan child) {
    if (operator instanceof Join join) {
      return join(join, Plans.children(operator).get(0).equals(child));
    }
    if (operator instanceof Aggregate) {
      double rows = Math.max(1, estimates.rows(child).value());
      return aggregate(
              rows,
              estimates.rows(operator).value(),
              Getter.GROUPING_EXPRESSIONS.of(operator),
              Expressions.all(Plans.expressions(operator), AggregateExpression.class).count())
          / rows;
    }
    return operator instanceof Window || operator instanceof Sort ? SHUFFLE : 0;
  }

  /**
   * Returns the least that a row of a child costs in the operator, and in all that lies above it.
   */
  public double from(LogicalPlan child, LogicalPlan operator, double costAbove) {
    double fanOut =
        estimates.rows(operator).atLeast() / Math.max(1, estimates.rows(child).atLeast());
    return perRow(operator, child) + (Double.isNaN(fanOut) ? 0 : fanOut * costAbove);
  }

  /** Returns what it costs to run the whole plan. */
  public double of(LogicalPlan plan) {
    Pipeline pipeline = Pipeline.of(plan);
    if (pipeline.readsLeaf()) {
      return estimates.largestSource(plan)
          * (estimates.isParsed(plan) ? PARSE : SCAN * (1 + pipeline.filters().size()));
    }
    LogicalPlan operator = pipeline.source();
    return stage
        + Plans.children(operator).stream()
            .mapToDouble(
                child -> of(child) + estimates.rows(child).value() * perRow(operator, child))
            .sum();
  }
}
