package dev.tuned.internal.scan;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Sources;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;

/**
 * One plan that has the rows of several, which differ only in their filters and projections. They
 * may be inner joins, if the filters differ on just one of the tables.
 *
 * @param readers how each of the plans finds its rows and columns in it
 */
record SharedInput(LogicalPlan plan, List<Reader> readers) {
  /**
   * One of the plans.
   *
   * @param mask the conjuncts that its rows meet, beyond those that all rows do
   */
  record Reader(Map<ExprId, Expression> columns, List<Expression> mask) {
    Expression restated(Expression expression) {
      return Expressions.replace(expression, columns);
    }
  }

  /** A filter or column of one plan comes to meet the rows of the others, so none may fail. */
  static Optional<SharedInput> of(SparkSession spark, List<LogicalPlan> plans) {
    List<Pipeline> pipelines = plans.stream().map(Pipeline::of).toList();
    boolean canFail =
        pipelines.stream()
            .flatMap(it -> Stream.concat(it.filters().stream(), it.aliases().values().stream()))
            .anyMatch(Failures::canFail);
    List<LogicalPlan> sources = pipelines.stream().map(Pipeline::source).toList();
    if (canFail) {
      return Optional.empty();
    }
    return (sources.get(0) instanceof Join ? ofJoins(spark, sources) : ofLeaves(spark, sources))
        .flatMap(below -> below.filtered(pipelines));
  }

  private static Optional<SharedInput> ofLeaves(SparkSession spark, List<LogicalPlan> leaves) {
    LogicalPlan first = leaves.get(0);
    if (!leaves.stream().allMatch(it -> readSameFiles(spark, first, it))) {
      return Optional.empty();
    }
    return Optional.of(
        new SharedInput(
            first,
            leaves.stream()
                .map(
                    it ->
                        new Reader(
                            Expressions.byPosition(Plans.output(it), Plans.output(first)),
                            List.of()))
                .toList()));
  }

  /**
   * Spark holds two listings of a folder equal, though a file may have come in between. Those that
   * Delta has already narrowed to different files are not equal.
   */
  private static boolean readSameFiles(SparkSession spark, LogicalPlan one, LogicalPlan other) {
    Optional<FileIndex> files = Plans.filesOf(one).map(HadoopFsRelation::location);
    return files.isPresent()
        && one.sameResult(other)
        && Sources.reread(spark, one) == Sources.Reread.SAME_ROWS
        && (!(files.get() instanceof PartitioningAwareFileIndex)
            || isSameListing(files.get(), Plans.filesOf(other).orElseThrow().location()));
  }

  @SuppressWarnings("ReferenceEquality")
  private static boolean isSameListing(FileIndex one, FileIndex other) {
    return one == other
        || (one.sizeInBytes() == other.sizeInBytes()
            && Arrays.equals(one.inputFiles(), other.inputFiles()));
  }

  private static Optional<SharedInput> ofJoins(SparkSession spark, List<LogicalPlan> plans) {
    Join first = (Join) plans.get(0);
    if (!plans.stream()
            .allMatch(
                it ->
                    it instanceof Join join
                        && JoinTypes.isInner(join)
                        && join.hint().equals(first.hint()))
        || Failures.canFailItselfOnOneRow(first)) {
      return Optional.empty();
    }
    List<Join> joins = plans.stream().map(Join.class::cast).toList();
    return of(spark, Lists.transform(joins, Join::left))
        .flatMap(
            left ->
                of(spark, Lists.transform(joins, Join::right))
                    .filter(right -> !(left.hasMasks() && right.hasMasks()))
                    .flatMap(right -> joined(joins, left, right)));
  }

  private static Optional<SharedInput> joined(
      List<Join> joins, SharedInput left, SharedInput right) {
    List<Reader> readers =
        Streams.zip(left.readers.stream(), right.readers.stream(), SharedInput::both).toList();
    List<List<Expression>> conditions =
        Streams.zip(
                joins.stream(),
                readers.stream(),
                (join, reader) ->
                    Rewrites.conjunctsOf(join).stream().map(reader::restated).toList())
            .toList();
    // The projections that kept two sides' columns apart are gone.
    boolean isSame =
        conditions.stream().map(SharedInput::canonical).distinct().count() == 1
            && left.plan.outputSet().intersect(right.plan.outputSet()).isEmpty();
    return isSame
        ? Optional.of(
            new SharedInput(
                Rewrites.joinLike(joins.get(0), left.plan, right.plan, conditions.get(0)), readers))
        : Optional.empty();
  }

  private static Reader both(Reader left, Reader right) {
    Map<ExprId, Expression> columns = new HashMap<>(left.columns);
    columns.putAll(right.columns);
    return new Reader(columns, Rewrites.concat(left.mask, right.mask));
  }

  private boolean hasMasks() {
    return readers.stream().anyMatch(it -> !it.mask.isEmpty());
  }

  /** Plans that read different partitions have nothing to share. */
  private Optional<SharedInput> filtered(List<Pipeline> pipelines) {
    List<List<Expression>> filters =
        Streams.zip(
                pipelines.stream(),
                readers.stream(),
                (it, reader) -> it.filters().stream().map(reader::restated).toList())
            .toList();
    Set<Expression> common =
        filters.stream().map(SharedInput::canonical).reduce(Sets::intersection).orElseThrow();
    List<List<Expression>> own =
        filters.stream()
            .map(all -> all.stream().filter(it -> !common.contains(it.canonicalized())).toList())
            .toList();
    Set<String> partitionColumns =
        Plans.filesOf(plan).map(it -> Set.of(it.partitionSchema().fieldNames())).orElse(Set.of());
    if (own.stream()
        .flatMap(it -> Expressions.columnsOf(it, plan).stream())
        .anyMatch(it -> partitionColumns.contains(it.name()))) {
      return Optional.empty();
    }
    List<Expression> conjuncts = new ArrayList<>(filters.get(0));
    conjuncts.removeAll(own.get(0));
    if (own.stream().noneMatch(List::isEmpty)) {
      conjuncts.add(Expressions.anyOf(own.stream().map(Expressions::allOf).distinct().toList()));
    }
    List<Reader> above = new ArrayList<>();
    for (int at = 0; at < readers.size(); at++) {
      Reader reader = readers.get(at);
      above.add(
          both(
              reader,
              new Reader(
                  Maps.transformValues(pipelines.get(at).aliases(), reader::restated),
                  own.get(at))));
    }
    return Optional.of(new SharedInput(Rewrites.filter(conjuncts, plan), above));
  }

  private static Set<Expression> canonical(List<Expression> conjuncts) {
    return conjuncts.stream().map(Expression::canonicalized).collect(Collectors.toSet());
  }
}
