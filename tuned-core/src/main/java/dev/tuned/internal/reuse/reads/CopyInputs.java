package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Equivalence;
import com.google.common.collect.Maps;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.SparkCache;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Sources;
import dev.tuned.internal.plan.Sources.Reread;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.Dependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.SQLExecutionRDD;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;

/**
 * What the rows of a copy depend on, beyond its plan: the files that Spark has listed, those files
 * on disk, the versions of Delta tables, the caller's caches and the session's settings. Spark
 * takes two plans to be equal whatever these are, so they are compared before each query is served.
 * Nothing here changes a listing.
 */
public final class CopyInputs {
  /** These choose between equivalent plans, or shape only what a query writes. */
  private static final Pattern NEUTRAL_SETTINGS =
      Pattern.compile(
          "spark\\.(tuned|job)\\..*|spark\\.sql\\.(adaptive\\..*|shuffle\\.partitions"
              + "|autoBroadcastJoinThreshold|files\\.maxRecordsPerFile|.*\\.compression\\.codec"
              + "|sources\\.(partitionOverwriteMode|bucketing\\.autoBucketedScan\\.enabled))");

  /** A micro-batch reads these again between the same offsets. */
  private static final Set<String> REPLAYED_RDDS =
      Set.of("DataSourceRDD", "EmptyRDD", "FileScanRDD", "ParallelCollectionRDD");

  private final List<List<Expression>> partitionFilters = new ArrayList<>();
  private final State state;

  private record State(Map<String, String> settings, List<Object> sources) {}

  private record FileVersion(Path path, long bytes, long modified) {
    static FileVersion of(FileStatus file) {
      return new FileVersion(file.getPath(), file.getLen(), file.getModificationTime());
    }
  }

  /** Notes the inputs as they are now. Only the partitions that the optimized plan reads count. */
  public CopyInputs(SparkSession spark, LogicalPlan plan, LogicalPlan optimized) {
    leaves(spark, plan).forEach(leaf -> partitionFilters.add(partitionFilters(leaf, optimized)));
    state = stateOf(spark, plan);
  }

  /** Returns whether an equal plan, if it ran now in that session, would have these inputs. */
  public boolean areThoseOf(SparkSession spark, LogicalPlan plan) {
    return stateOf(spark, plan).equals(state);
  }

  /** Returns the sources of the plan and of its subqueries, where a cache is one source. */
  public static List<LogicalPlan> leaves(SparkSession spark, LogicalPlan plan) {
    return PlannedQuery.operators(SparkCache.applyTo(spark, plan)).stream()
        .filter(node -> Plans.children(node).isEmpty() && !(node instanceof CTERelationRef))
        .toList();
  }

  /** Returns what a later query reads from the leaf, as long as the inputs are the same. */
  static Reread reread(SparkSession spark, LogicalPlan leaf) {
    if (leaf instanceof InMemoryRelation || isMicroBatch(spark, leaf)) {
      return Reread.SAME_ROWS;
    }
    return Plans.filesOf(leaf)
        .filter(files -> isListedOnDemand(leaf))
        .map(files -> Sources.rereadSameFiles(spark, files))
        .orElseGet(() -> Sources.reread(spark, leaf));
  }

  /** Returns whether the leaf is a table whose partitions are listed when a query needs them. */
  static boolean isListedOnDemand(LogicalPlan leaf) {
    return Plans.filesOf(leaf).filter(it -> it.location() instanceof CatalogFileIndex).isPresent();
  }

  static Set<ExprId> partitionColumns(LogicalPlan leaf) {
    List<String> names =
        Plans.filesOf(leaf).map(it -> List.of(it.partitionSchema().names())).orElse(List.of());
    return names.isEmpty()
        ? Set.of()
        : Plans.output(leaf).stream()
            .filter(column -> names.stream().anyMatch(column.name()::equalsIgnoreCase))
            .map(Attribute::exprId)
            .collect(toSet());
  }

  private State stateOf(SparkSession spark, LogicalPlan plan) {
    Map<String, String> settings =
        Maps.newHashMap(Scala.map(spark.conf().getAll(), String.class, String.class));
    settings.keySet().removeIf(NEUTRAL_SETTINGS.asMatchPredicate());
    // Unless it is set, this one follows the JVM's default.
    settings.put("spark.sql.session.timeZone", spark.conf().get("spark.sql.session.timeZone"));
    List<Object> sources = new ArrayList<>();
    for (LogicalPlan leaf : leaves(spark, plan)) {
      int position = sources.size();
      sources.add(
          stateOf(
              leaf,
              position < partitionFilters.size() ? partitionFilters.get(position) : List.of()));
    }
    return new State(settings, sources);
  }

  private static Object stateOf(LogicalPlan leaf, List<Expression> filters) {
    if (leaf instanceof InMemoryRelation cache) {
      return Equivalence.identity().wrap(cache.cacheBuilder());
    }
    Optional<HadoopFsRelation> files = Plans.filesOf(leaf);
    return DeltaScans.versionOf(leaf)
        .or(() -> files.map(relation -> filesOf(relation, filters)))
        .orElse(leaf.nodeName());
  }

  /** Returns the files as they are in Spark's listing, and as they are on disk. */
  private static Object filesOf(HadoopFsRelation relation, List<Expression> filters) {
    List<Object> values = new ArrayList<>();
    List<FileVersion> listed = new ArrayList<>();
    for (PartitionDirectory partition : Plans.listPartitions(relation.location(), filters)) {
      for (var file : Getter.FILES.of(partition)) {
        listed.add(FileVersion.of(file.fileStatus()));
        values.add(List.of(file.getPath(), partition.values()));
      }
    }
    var session = relation.sparkSession().sessionState();
    var hadoop = session.newHadoopConfWithOptions(relation.options());
    Set<Path> paths = listed.stream().map(FileVersion::path).collect(toSet());
    Set<FileVersion> onDisk =
        StoredFiles.statusOf(paths, hadoop).stream().map(FileVersion::of).collect(toSet());
    return List.of(Set.copyOf(listed), Set.copyOf(values), onDisk);
  }

  /** Returns what the optimizer has pushed down on the leaf's partition columns, if anything. */
  private static List<Expression> partitionFilters(LogicalPlan leaf, LogicalPlan optimized) {
    Set<ExprId> columns = partitionColumns(leaf);
    List<LogicalPlan> operators = columns.isEmpty() ? List.of() : PlannedQuery.operators(optimized);
    List<LogicalPlan> scans =
        operators.stream().filter(it -> partitionColumns(it).equals(columns)).toList();
    return operators.stream()
        .filter(it -> scans.size() == 1 && it instanceof Filter && Plans.children(it).equals(scans))
        .map(filter -> impliedOn(columns, ((Filter) filter).condition()))
        .filter(condition -> !Expressions.inputs(condition).isEmpty())
        .toList();
  }

  private static Expression impliedOn(Set<ExprId> columns, Expression condition) {
    if (condition instanceof And || condition instanceof Or) {
      return condition.mapChildren(part -> impliedOn(columns, part));
    }
    return columns.containsAll(Expressions.inputs(condition)) && !Failures.canFail(condition)
        ? condition
        : Literal.TrueLiteral();
  }

  private static boolean isMicroBatch(SparkSession spark, LogicalPlan leaf) {
    return leaf instanceof LogicalRDD batch
        && batch.rdd() instanceof SQLExecutionRDD
        && spark.sparkContext().getLocalProperty("streaming.sql.batchId") != null
        && isReplayed(batch.rdd());
  }

  private static boolean isReplayed(RDD<?> rdd) {
    List<Object> parents = Getter.DEPENDENCIES.of(rdd);
    return parents.isEmpty()
        ? REPLAYED_RDDS.contains(rdd.getClass().getSimpleName())
        : parents.stream().allMatch(parent -> isReplayed(((Dependency<?>) parent).rdd()));
  }
}
