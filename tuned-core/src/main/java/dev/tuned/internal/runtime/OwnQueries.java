package dev.tuned.internal.runtime;

import dev.tuned.internal.compat.Plans;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Marks the queries that Tuned plans or runs for itself, such as samples. No rule touches them, so
 * measuring never measures again, and a look at a plan starts no job.
 */
public final class OwnQueries {
  private static final ThreadLocal<Boolean> INSIDE = ThreadLocal.withInitial(() -> false);

  private OwnQueries() {}

  /** Runs the step, and counts whatever this thread plans meanwhile as Tuned's own. */
  public static <T> T run(Supplier<T> step) {
    boolean outer = INSIDE.get();
    INSIDE.set(true);
    try {
      return step.get();
    } finally {
      INSIDE.set(outer);
    }
  }

  public static boolean isInside() {
    return INSIDE.get();
  }

  /**
   * Optimizes a copy of the query without Tuned's rules, and keeps its columns. Spark's optimizer
   * computes whatever depends on local rows alone, so that step is left out where it would call the
   * user's functions.
   */
  public static LogicalPlan optimized(Dataset<?> dataset) {
    return Plans.inPlaceOf(Plans.analyzed(dataset), optimizedLazily(dataset));
  }

  private static LogicalPlan optimizedLazily(Dataset<?> dataset) {
    SQLConf conf = dataset.sparkSession().sessionState().conf();
    if (Plans.leaves(Plans.analyzed(dataset)).stream().noneMatch(LocalRelation.class::isInstance)
        || !Plans.analyzed(dataset).containsPattern(TreePattern.SCALA_UDF())) {
      return run(() -> Plans.freshQuery(dataset).optimizedPlan());
    }
    SQLConf lazy = conf.clone();
    String key = SQLConf.OPTIMIZER_EXCLUDED_RULES().key();
    lazy.setConfString(key, ConvertToLocalRelation.ruleName() + "," + conf.getConfString(key, ""));
    QueryExecution query = Plans.freshQuery(dataset);
    return run(() -> SQLConf.withExistingConf(lazy, query::optimizedPlan));
  }
}
