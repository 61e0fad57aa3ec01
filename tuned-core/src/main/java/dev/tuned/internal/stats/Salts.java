package dev.tuned.internal.stats;

import static dev.tuned.internal.plan.Expressions.hash;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.stats.sample.Budget;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.MonotonicallyIncreasingID;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Hashes that spread rows over tasks. A salt is made only of values that a retried task must
 * compute alike: one from {@code rand()} or a UUID would lose and repeat rows on a retry. Where the
 * query might not read a column, the salt reads it only if that can neither fail nor change the
 * source's rows.
 */
public final class Salts {
  private static final int MAX_CANDIDATES = 12;
  private static final int FROM_EACH_END = 16;
  private static final int ENOUGH_VALUES = 500;
  private static final int MIN_VALUES = 8;
  private static final Budget BUDGET = Budget.ofHeads(8, 1 << 14, 4 << 20);

  private Salts() {}

  private static Expression ofPosition() {
    return hash(List.of(new MonotonicallyIncreasingID()));
  }

  /**
   * Returns a hash that tells the hot rows apart: of one column or a few, or of the row's position
   * if they are all alike. It may run one small job.
   *
   * @param key the columns that the hot rows share
   * @return empty if nothing that a retry must repeat tells them apart
   */
  public static Optional<Expression> forHotRows(
      SparkSession spark, LogicalPlan plan, Keys key, Expression isHot) {
    Stability stability = Stability.of(spark, withoutNullTests(plan, key));
    List<Attribute> stable =
        stability.harmlessColumns().stream()
            .filter(column -> key.expressions().stream().noneMatch(column::semanticEquals))
            .toList();
    return ofColumns(spark, new Filter(isHot, plan), stable)
        .or(() -> Optional.of(ofPosition()).filter(it -> stability.keepsPositions()));
  }

  /**
   * Spark drops the null keys of a join at their source. A key that changed on a retry would break
   * its own shuffle too, so that filter does not count against the rows' positions.
   */
  private static LogicalPlan withoutNullTests(LogicalPlan plan, Keys key) {
    Set<ExprId> copies = new HashSet<>(Expressions.inputs(key.fingerprint()));
    for (LogicalPlan operator : Plans.nodes(plan)) {
      Expressions.all(Plans.expressions(operator), Alias.class)
          .filter(alias -> alias.child() instanceof Attribute && copies.contains(alias.exprId()))
          .forEach(alias -> copies.addAll(Expressions.inputs(alias)));
    }
    return Plans.rewrite(
        plan,
        node ->
            node instanceof Filter filter
                    && filter.condition() instanceof IsNotNull test
                    && test.child() instanceof Attribute column
                    && copies.contains(column.exprId())
                ? filter.child()
                : node);
  }

  private static Optional<Expression> ofColumns(
      SparkSession spark, LogicalPlan hot, List<Attribute> stable) {
    if (stable.isEmpty()) {
      return Optional.empty();
    }
    List<Attribute> tried = stable.stream().limit(MAX_CANDIDATES).toList();
    Stream<List<Attribute>> together =
        Stream.of(4, 8, MAX_CANDIDATES)
            .filter(count -> count <= tried.size())
            .map(count -> tried.subList(0, count));
    List<Expression> candidates =
        Stream.concat(
                Stream.concat(tried.stream().map(List::of), together), Stream.of(ends(stable)))
            .map(Expressions::hash)
            .toList();
    List<Alias> columns = candidates.stream().map(it -> Expressions.alias(it, "salt")).toList();
    List<Long[]> rows = new ArrayList<>();
    Stats.of(spark, Plans.project(columns, hot)).scans().stream()
        .filter(scan -> scan.schema().size() == columns.size())
        .findFirst()
        .flatMap(scan -> scan.sample(BUDGET))
        .ifPresent(sample -> sample.forEach((row, weight) -> rows.add(row)));
    long enough = Math.max(2, Math.min(ENOUGH_VALUES, rows.size() * 9L / 10));
    int last = candidates.size() - 1;
    return IntStream.rangeClosed(0, last)
        .filter(at -> valuesAt(at, rows) >= enough)
        .mapToObj(candidates::get)
        .findFirst()
        .or(
            () ->
                Optional.of(candidates.get(last))
                    .filter(
                        it -> rows.size() < ENOUGH_VALUES || valuesAt(last, rows) >= MIN_VALUES));
  }

  /** Every hashed column is read, so a wide row gives only its ends. */
  private static List<Attribute> ends(List<Attribute> all) {
    return IntStream.range(0, all.size())
        .filter(at -> at < FROM_EACH_END || at >= all.size() - FROM_EACH_END)
        .mapToObj(all::get)
        .toList();
  }

  private static long valuesAt(int column, List<Long[]> rows) {
    return rows.stream().map(row -> row[column]).distinct().count();
  }
}
