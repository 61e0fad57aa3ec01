package dev.tuned.internal.reuse.copy;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.reuse.reads.QueryMark;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Switches;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.jspecify.annotations.Nullable;

/** Lets cache scopes serve a query from stored rows. */
public final class CacheExtension {
  private static volatile @Nullable Server server;

  private CacheExtension() {}

  /** What answers for the open scopes. */
  public interface Server {
    /** Returns whether the query holds a plan that a scope has open. It has no side effect. */
    boolean concerns(PlannedQuery query);

    /** Returns the query to run in place of this one, which is about to be optimized. */
    PlannedQuery serve(PlannedQuery query);
  }

  /** Sets the server, or none while no scope is open. */
  public static void serveWith(@Nullable Server newServer) {
    server = newServer;
  }

  /** Returns whether the session was built with this extension. */
  public static boolean isLoadedIn(SparkSession spark) {
    return Getter.PLAN_NORMALIZATION_RULES.of(spark.sessionState()).stream()
        .anyMatch(MarkQuery.class::isInstance);
  }

  /** Adds the rules through which scopes see each query. */
  public static void addTo(SparkSessionExtensions extensions) {
    extensions.injectPlanNormalizationRule(MarkQuery::new);
    extensions.injectOptimizerRule(spark -> new UnmarkQuery());
  }

  private static LogicalPlan serve(SparkSession spark, LogicalPlan query) {
    Server current = server;
    return current == null
        ? query
        : Guard.attempt(
                "serving a query from a cache scope",
                () ->
                    Switches.isEnabled(spark)
                        ? current.serve(new PlannedQuery(spark, query)).plan()
                        : query)
            .orElse(query);
  }

  private static final class MarkQuery extends Rule<LogicalPlan> {
    private final SparkSession spark;

    MarkQuery(SparkSession spark) {
      this.spark = spark;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      Server current = server;
      if (current == null || isBareView(plan)) {
        return plan;
      }
      PlannedQuery query = new PlannedQuery(spark, QueryMark.removeFrom(plan));
      boolean concerned =
          Guard.attempt(
                  "finding a cache scope's plan",
                  () -> !plan.isStreaming() && current.concerns(query))
              .orElse(false);
      return concerned ? new QueryMark(query.plan(), copy -> serve(spark, copy)) : plan;
    }

    /** Spark finds a cached view by the root of its plan, which a mark would hide. */
    private static boolean isBareView(LogicalPlan plan) {
      return plan instanceof SubqueryAlias alias ? isBareView(alias.child()) : plan instanceof View;
    }
  }

  /** Removes a mark that reaches the optimizer, as it would on a Spark that did not clone plans. */
  private static final class UnmarkQuery extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return QueryMark.removeFrom(plan);
    }
  }
}
