package dev.tuned.testing;

import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;

/** Reads the physical operators off a query's plan. */
public final class Operators {
  private static final Pattern JOIN = Pattern.compile("\\w+Join\\b");

  private Operators() {}

  /** Returns the plan that ran, without the one that AQE began with. */
  public static String finalPlan(Dataset<?> query) {
    return query.queryExecution().executedPlan().toString().split("== Initial Plan ==", 2)[0];
  }

  /** Returns the joins of a query that has run, the last to run first. */
  public static List<String> joins(Dataset<?> query) {
    return JOIN.matcher(finalPlan(query)).results().map(MatchResult::group).toList();
  }
}
