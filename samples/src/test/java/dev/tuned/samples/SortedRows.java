package dev.tuned.samples;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAlias;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Offset;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.apache.spark.sql.classic.Dataset;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Puts a statement's rows in a form that keeps the order it asks for, and no other. */
final class SortedRows {
  /** The sort key at each position, or nothing if the statement does not sort. */
  private final Optional<List<Row>> keys;

  SortedRows(SparkSession plain, String sql) {
    var session = (org.apache.spark.sql.classic.SparkSession) plain;
    keys =
        keysOf(plain.sql(sql).queryExecution().analyzed())
            .map(plan -> Dataset.ofRows(session, plan).collectAsList());
  }

  private static Optional<LogicalPlan> keysOf(LogicalPlan plan) {
    if (plan instanceof Sort sort && sort.global()) {
      List<NamedExpression> keys =
          CollectionConverters.asJava(sort.order()).stream()
              .<NamedExpression>map(key -> new UnresolvedAlias(key.child(), Option.empty()))
              .toList();
      return Optional.of(new Project(CollectionConverters.asScala(keys).toSeq(), sort));
    }
    if (plan instanceof WithCTE with) {
      return keysOf(with.plan()).map(with::withNewPlan);
    }
    if (plan instanceof Offset offset) {
      return keysOf(offset.child()).map(keys -> new Offset(offset.offsetExpr(), keys));
    }
    return plan instanceof Project || plan instanceof GlobalLimit || plan instanceof LocalLimit
        ? keysOf(plan.children().head())
        : Optional.empty();
  }

  /**
   * Sorts the rows within each run of equal keys. Of a run that a limit cuts, any rows may come.
   */
  List<String> withoutTies(List<String> rows) {
    if (keys.isEmpty() || rows.size() > keys.get().size()) {
      return rows.stream().sorted().toList();
    }
    List<Row> all = keys.get();
    List<String> result = new ArrayList<>();
    while (result.size() < rows.size()) {
      int start = result.size();
      int end = start + 1;
      while (end < all.size() && all.get(end).equals(all.get(start))) {
        end++;
      }
      boolean isCut = end > rows.size();
      rows.subList(start, Math.min(end, rows.size())).stream()
          .map(row -> isCut ? "a tie at the limit" : row)
          .sorted()
          .forEach(result::add);
    }
    return result;
  }
}
