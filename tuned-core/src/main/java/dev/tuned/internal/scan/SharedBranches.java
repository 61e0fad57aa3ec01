package dev.tuned.internal.scan;

import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Computes adjacent branches of a union from one scan. An Expand makes a copy of each row, or of
 * each group, for every branch, and a filter keeps those that the branch has.
 */
final class SharedBranches {
  /** The branches must read each column this many times on average. */
  private static final double MIN_READS_OF_A_COLUMN = 1.5;

  private SharedBranches() {}

  /** A group that has none of a branch's rows must not reach a result that can fail. */
  static Optional<LogicalPlan> ofAggregates(SparkSession spark, List<LogicalPlan> branches) {
    return SharedAggregate.of(spark, branches)
        .filter(it -> it.keys().isEmpty() || branches.stream().noneMatch(Failures::defersFailure))
        .map(SharedBranches::copiedGroups);
  }

  private static LogicalPlan copiedGroups(SharedAggregate shared) {
    AggregateExpression rows =
        CaseClass.COUNT.create(Expressions.literal(1)).toAggregateExpression();
    List<List<Alias>> columns = new ArrayList<>();
    for (int at = 0; at < shared.results().size(); at++) {
      Expression hasRows =
          shared.keys().isEmpty()
              ? Expressions.literal(true)
              : new GreaterThan(
                  SharedAggregate.masked(rows, shared.input().readers().get(at).mask()),
                  Expressions.literal(0L));
      columns.add(
          Rewrites.concat(shared.results().get(at), List.of(hasRows)).stream()
              .map(it -> Expressions.alias(Expressions.withoutAlias(it), "branch"))
              .toList());
    }
    return copied(
        columns.stream()
            .map(all -> all.stream().<Expression>map(Alias::toAttribute).toList())
            .toList(),
        shared.giving(columns.stream().flatMap(List::stream).toList()));
  }

  static Optional<LogicalPlan> ofRows(
      SparkSession spark, List<LogicalPlan> branches, boolean forced) {
    return SharedInput.of(spark, branches)
        .flatMap(
            input -> {
              List<List<Expression>> copies =
                  Streams.zip(branches.stream(), input.readers().stream(), SharedBranches::copyFor)
                      .toList();
              long reads = copies.stream().mapToLong(it -> Expressions.columnsOf(it).size()).sum();
              long columns =
                  Expressions.columnsOf(copies.stream().flatMap(List::stream).toList()).size();
              return forced || reads >= MIN_READS_OF_A_COLUMN * columns
                  ? Optional.of(copied(copies, input.plan()))
                  : Optional.empty();
            });
  }

  private static List<Expression> copyFor(LogicalPlan branch, SharedInput.Reader reader) {
    return Rewrites.concat(
        Plans.output(branch).stream().map(reader::restated).toList(),
        List.of(Expressions.allOf(reader.mask())));
  }

  /** The last value of each copy says whether to keep it. */
  private static LogicalPlan copied(List<List<Expression>> copies, LogicalPlan plan) {
    List<Attribute> output =
        IntStream.range(0, copies.get(0).size())
            .mapToObj(
                at ->
                    Expressions.newColumn("branch", copies.get(0).get(at).dataType().asNullable())
                        .withNullability(copies.stream().anyMatch(copy -> copy.get(at).nullable())))
            .toList();
    return Plans.project(
        output.subList(0, output.size() - 1),
        new Filter(Iterables.getLast(output), Rewrites.expand(copies, output, plan)));
  }
}
