package dev.tuned.internal.compat;

import com.google.common.collect.Streams;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Metadata;
import scala.Option;

/** Walks and rebuilds Catalyst trees, and crosses between them and the Dataset API. */
public final class Plans {
  private static final Object DATASETS =
      Members.object("org.apache.spark.sql.classic.Dataset", "org.apache.spark.sql.Dataset");
  private static final String COLUMNS = "org.apache.spark.sql.classic.ExpressionUtils";
  private static final boolean COLUMN_HOLDS_EXPRESSION = Members.type(COLUMNS).isEmpty();

  private Plans() {}

  @SuppressWarnings("unchecked")
  public static Dataset<Row> dataset(SparkSession spark, LogicalPlan plan) {
    return (Dataset<Row>) Members.call(DATASETS, "ofRows", spark, plan);
  }

  /** Returns a Dataset of the same session and element type as the model, over another plan. */
  @SuppressWarnings("unchecked")
  public static <T> Dataset<T> datasetLike(Dataset<T> model, LogicalPlan plan) {
    return (Dataset<T>)
        Members.call(DATASETS, "apply", model.sparkSession(), plan, model.encoder());
  }

  public static Column column(Expression expression) {
    return (Column)
        (COLUMN_HOLDS_EXPRESSION
            ? Members.call(Members.object(Column.class.getName()), "apply", expression)
            : Members.call(Members.object(COLUMNS), "column", expression));
  }

  /** A command, such as an INSERT, stands as its result, so that no new Dataset runs it again. */
  public static LogicalPlan analyzed(Dataset<?> dataset) {
    return dataset.queryExecution().commandExecuted();
  }

  /**
   * Returns a copy of the query, to plan or to run. The caller's Dataset keeps its first look-up of
   * the cache for good, so that must be left to its own first action.
   */
  public static QueryExecution freshQuery(Dataset<?> dataset) {
    return dataset(dataset.sparkSession(), analyzed(dataset)).queryExecution();
  }

  public static List<Attribute> output(LogicalPlan plan) {
    return Members.list(plan, "output", Attribute.class);
  }

  /** Returns the value under the name, identity and metadata of another column. */
  public static Expression aliasedAs(Expression value, Attribute column) {
    return value instanceof Attribute same && same.exprId().equals(column.exprId())
        ? column
        : Members.create(
            Alias.class,
            value,
            column.name(),
            column.exprId(),
            Members.call(column, "qualifier"),
            column.metadata().equals(Metadata.empty())
                ? Option.empty()
                : Option.apply(column.metadata()),
            Scala.seq(List.of()));
  }

  /** Returns the expressions that the operator itself holds. */
  public static List<Expression> expressions(LogicalPlan plan) {
    return Members.list(plan, "expressions", Expression.class);
  }

  @SuppressWarnings("unchecked")
  public static <T extends TreeNode<T>> List<T> children(T node) {
    return (List<T>) (List<?>) Members.list(node, "children", Object.class);
  }

  /** Returns the node and everything below it, parents first. */
  public static <T extends TreeNode<T>> List<T> nodes(T root) {
    List<T> nodes = new ArrayList<>();
    root.foreach(
        node -> {
          nodes.add(node);
          return scala.runtime.BoxedUnit.UNIT;
        });
    return nodes;
  }

  public static List<LogicalPlan> leaves(LogicalPlan root) {
    return nodes(root).stream().filter(node -> children(node).isEmpty()).toList();
  }

  /** Returns the files that the leaf reads, if it is a table of files. */
  public static Optional<HadoopFsRelation> filesOf(LogicalPlan leaf) {
    return leaf instanceof LogicalRelation table
            && table.relation() instanceof HadoopFsRelation files
        ? Optional.of(files)
        : Optional.empty();
  }

  /** Returns the bytes in each partition, once the shuffle has finished and if it had any input. */
  public static Optional<long[]> partitionBytes(QueryStageExec stage) {
    return stage instanceof ShuffleQueryStageExec shuffle && stage.isMaterialized()
        ? Scala.optional(shuffle.mapStats()).map(statistics -> statistics.bytesByPartitionId())
        : Optional.empty();
  }

  /** Rebuilds the tree from the leaves up, passing each node through the rewrite. */
  public static <T extends TreeNode<T>> T rewrite(T root, UnaryOperator<T> rewrite) {
    return rewrite.apply(root.mapChildren(child -> rewrite(child, rewrite)));
  }

  /** Kept out of {@code Columns}, which must load on a Spark Connect client, without Catalyst. */
  public static Column nullColumn(DataType type) {
    return column(new Literal(null, type));
  }

  public static LogicalPlan project(List<? extends Expression> columns, LogicalPlan child) {
    return Members.create(Project.class, Scala.seq(columns), child);
  }

  /**
   * Returns the rows of a plan that the optimizer has made, which needs no analysis. They count
   * towards none of the user's observed metrics.
   */
  public static RDD<InternalRow> rows(SparkSession spark, LogicalPlan plan) {
    LogicalPlan copy =
        rewrite(
            plan.clone(),
            node -> node instanceof CollectMetrics observed ? observed.child() : node);
    copy.setAnalyzed();
    Object query = Members.call(Members.call(spark, "sessionState"), "executePlan", copy);
    return ((QueryExecution) query).toRdd();
  }

  /** Returns the optimized plan that fills a cache, if its physical plan still points to one. */
  public static Optional<LogicalPlan> queryOf(InMemoryRelation cache) {
    SparkPlan physical = cache.cachedPlan();
    return nodes(
            physical instanceof AdaptiveSparkPlanExec adaptive ? adaptive.inputPlan() : physical)
        .stream()
        .flatMap(node -> Scala.optional(node.logicalLink()).stream())
        .findFirst()
        .filter(query -> query.schema().catalogString().equals(cache.schema().catalogString()));
  }

  /** Returns a plan that has the same rows as another, under the other's names and identities. */
  public static LogicalPlan inPlaceOf(LogicalPlan other, LogicalPlan plan) {
    return output(plan).equals(output(other))
        ? plan
        : project(
            Streams.zip(output(plan).stream(), output(other).stream(), Plans::aliasedAs).toList(),
            plan);
  }

  /** Returns the files in the partitions that pass the filters. */
  public static List<FileStatusWithMetadata> listFiles(
      FileIndex index, List<Expression> partitionFilters) {
    return listPartitions(index, partitionFilters).stream()
        .flatMap(it -> Getter.FILES.of(it).stream())
        .toList();
  }

  public static List<PartitionDirectory> listPartitions(FileIndex index, List<Expression> filters) {
    return Scala.list(
        Call.LIST_FILES.on(index, Scala.seq(filters), Scala.seq(List.of())),
        PartitionDirectory.class);
  }

  /** Returns the plans in the operator's own expressions. */
  @SuppressWarnings("unchecked")
  public static <T extends QueryPlan<T>> List<T> subqueries(T operator) {
    return (List<T>) (List<?>) Getter.SUBQUERIES.of(operator);
  }
}
