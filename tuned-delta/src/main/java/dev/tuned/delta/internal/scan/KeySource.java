package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.SparkCache;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Stability;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.Spliterators;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * One source of the keys on a side of a join, with the filters that stand right above it. The
 * joins, aggregates and other filters between it and the join are left out. It therefore has every
 * key that the join will see and perhaps more, and reading it takes one job with no shuffle.
 */
record KeySource(LogicalPlan leaf, List<Expression> filters, Expression key) {
  /**
   * These drop or repeat rows, and never change a value. A limit is not among them: Delta may give
   * it only some of the files, and not the same ones to a second read.
   */
  private static final Set<String> KEEP_VALUES =
      Set.of(
          "Filter",
          "Generate",
          "RebalancePartitions",
          "Repartition",
          "RepartitionByExpression",
          "Sort",
          "Window",
          "WindowGroupLimit");

  /**
   * Returns the sources that together hold all of a plan's keys, if they can be found.
   *
   * @param nullMatches whether the join would match the nulls that an outer join below it adds
   */
  static Optional<List<KeySource>> of(LogicalPlan plan, Expression key, boolean nullMatches) {
    List<LogicalPlan> inputs = Plans.children(plan);
    if (inputs.isEmpty()) {
      return Optional.of(List.of(new KeySource(plan, List.of(), key)));
    }
    LogicalPlan input = inputs.get(0);
    if (plan instanceof Filter filter && Plans.children(input).isEmpty()) {
      List<Expression> harmless =
          Expressions.conjuncts(filter.condition()).stream().filter(KeySource::isHarmless).toList();
      return Optional.of(List.of(new KeySource(input, harmless, key)));
    }
    if (plan instanceof Project || plan instanceof Aggregate) {
      Expression below = inTermsOfInput(plan, key);
      // An aggregate without groups makes a row of nothing, and its functions make new values.
      boolean isKept =
          plan instanceof Project
              || (!Getter.GROUPING_EXPRESSIONS.of(plan).isEmpty()
                  && !Expressions.any(below, AggregateExpression.class::isInstance));
      return isKept ? of(input, below, nullMatches) : Optional.empty();
    }
    if (plan instanceof Union) {
      return ofBranches(plan, key, nullMatches);
    }
    // An expression such as coalesce would turn an outer join's nulls into keys.
    boolean isPlain =
        key instanceof Attribute || (key instanceof Cast cast && cast.child() instanceof Attribute);
    boolean keepsValues =
        plan instanceof Join join
            ? join.joinType() instanceof InnerLike || (isPlain && !nullMatches)
            : KEEP_VALUES.contains(plan.nodeName());
    return inputs.stream()
        .filter(
            side -> keepsValues && Expressions.outputs(side).containsAll(Expressions.inputs(key)))
        .findFirst()
        .flatMap(side -> of(side, key, nullMatches));
  }

  private static Optional<List<KeySource>> ofBranches(
      LogicalPlan union, Expression key, boolean nullMatches) {
    List<KeySource> sources = new ArrayList<>();
    for (LogicalPlan branch : Plans.children(union)) {
      Optional<List<KeySource>> found =
          of(branch, inTermsOfBranch(union, branch, key), nullMatches);
      if (found.isEmpty()) {
        return found;
      }
      sources.addAll(found.get());
    }
    return Optional.of(sources);
  }

  /** Replaces the columns that a projection or an aggregate computes by what they are made of. */
  static Expression inTermsOfInput(LogicalPlan operator, Expression key) {
    Map<ExprId, Expression> computed = new HashMap<>();
    for (Expression column : Plans.expressions(operator)) {
      if (column instanceof Alias alias) {
        computed.put(alias.exprId(), alias.child());
      }
    }
    return Expressions.replace(key, computed);
  }

  static Expression inTermsOfBranch(LogicalPlan union, LogicalPlan branch, Expression key) {
    return Expressions.replace(
        key, Expressions.byPosition(Plans.output(union), Plans.output(branch)));
  }

  private static boolean isHarmless(Expression expression) {
    return expression.deterministic()
        && !Expressions.isOpaque(expression)
        && !Failures.canFail(expression);
  }

  /** Returns whether a read of its own is sure to give the keys that the join will get. */
  boolean isRepeatable(SparkSession spark) {
    return isHarmless(key)
        && !DeltaScans.hasUnpinnedScan(leaf)
        && Stability.of(spark, leaf).isRepeatableFor(key)
        && !hasSharedListing(spark)
        // Spark would take the keys from a cache that the join does not use, and that may be older.
        && Plans.leaves(SparkCache.applyTo(spark, keys())).contains(leaf);
  }

  /**
   * A session's queries share one listing of a table in the catalog, unless each asks it for
   * partitions. Another thread's write changes that listing, even after the files have been
   * skipped.
   */
  private boolean hasSharedListing(SparkSession spark) {
    boolean asksCatalog = spark.sessionState().conf().manageFilesourcePartitions();
    return leaf instanceof LogicalRelation table
        && Plans.filesOf(leaf)
            .filter(it -> it.location() instanceof PartitioningAwareFileIndex)
            .isPresent()
        && table
            .catalogTable()
            .exists(
                known ->
                    !asksCatalog
                        || !known.tracksPartitionsInCatalog()
                        || known.partitionSchema().isEmpty());
  }

  private LogicalPlan keys() {
    return Plans.project(List.of(Expressions.alias(key, "key")), Rewrites.filter(filters, leaf));
  }

  boolean isFiltered() {
    return !filters.stream().allMatch(IsNotNull.class::isInstance);
  }

  /** Returns about how many bytes a read of the keys takes, if all columns are of one width. */
  double bytes() {
    Set<ExprId> read = new HashSet<>(Expressions.inputs(key));
    filters.forEach(filter -> read.addAll(Expressions.inputs(filter)));
    return storedBytes() * read.size() / Math.max(1, leaf.schema().length());
  }

  /** Spark's figure for a folder takes no account of the partitions that a filter rules out. */
  private double storedBytes() {
    Optional<HadoopFsRelation> folder =
        Plans.filesOf(leaf).filter(it -> it.location() instanceof PartitioningAwareFileIndex);
    if (folder.isEmpty()) {
      return leaf.stats().sizeInBytes().toDouble();
    }
    List<String> partitionColumns = List.of(folder.get().partitionSchema().fieldNames());
    List<Expression> onPartitions =
        filters.stream()
            .filter(
                filter ->
                    Expressions.all(List.of(filter), Attribute.class)
                        .allMatch(column -> partitionColumns.contains(column.name())))
            .toList();
    return Plans.listFiles(folder.get().location(), onPartitions).stream()
        .mapToLong(FileStatusWithMetadata::getLen)
        .sum();
  }

  /** Runs a job that returns one bit for each range, however many keys there are. */
  BitSet rangesOfKeys(SparkSession spark, KeyRanges ranges, boolean nullMatches) {
    DataType type = key.dataType();
    long[] words =
        Plans.rows(spark, keys())
            .toJavaRDD()
            .mapPartitions(
                keys ->
                    List.of(ranges.rangesOf(sortKeys(keys, type, nullMatches)).toLongArray())
                        .iterator())
            .fold(new long[0], KeySource::either);
    return BitSet.valueOf(words);
  }

  private static Iterator<byte @Nullable []> sortKeys(
      Iterator<InternalRow> rows, DataType type, boolean nullMatches) {
    return StreamSupport.stream(Spliterators.spliteratorUnknownSize(rows, 0), false)
        .filter(row -> nullMatches || !row.isNullAt(0))
        .<byte @Nullable []>map(row -> row.isNullAt(0) ? null : SortKeys.of(row.get(0, type), type))
        .iterator();
  }

  private static long[] either(long[] one, long[] other) {
    BitSet both = BitSet.valueOf(one);
    both.or(BitSet.valueOf(other));
    return both.toLongArray();
  }
}
