package dev.tuned.internal.plan;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.datasources.v2.V2ScanRelationPushDown;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Iceberg's tables, as Spark's connector interfaces show them. They are the only V2 tables that
 * Tuned plans a scan of by itself, since for another connector that may be a query to a database.
 *
 * <p>The target of a MERGE, an UPDATE or a DELETE is none of these. Spark wraps it, and plans its
 * scan together with the write.
 */
public final class IcebergTables {
  private static final String TABLE = "org.apache.iceberg.spark.source.SparkTable";
  private static final String KEEPS_GROUPS = "spark.sql.iceberg.planning.preserve-data-grouping";
  private static final Pattern MAIN_BRANCH = Pattern.compile("\\bbranch=(null|main)[,)]");
  private static final Set<String> ORDERED_TRANSFORMS =
      Set.of("identity", "years", "months", "days", "hours");

  private static final long MANY_FILES = 10_000;
  private static final TreeNodeTag<Boolean> SHARED = new TreeNodeTag<>("tuned.sharedWithSubquery");
  private static final PerLeaf<Optional<String>> VERSIONS = new PerLeaf<>();

  private IcebergTables() {}

  /** Tables that are set to be joined partition by partition need no shuffle, and are left out. */
  public static boolean is(Table table) {
    return table.getClass().getName().equals(TABLE)
        && !Boolean.parseBoolean(SQLConf.get().getConfString(KEEPS_GROUPS, "false"));
  }

  /** Returns whether the leaf reads such a table, before or after Spark has planned its scan. */
  public static boolean isRead(LogicalPlan leaf) {
    return isUnplanned(leaf)
        || (leaf instanceof DataSourceV2ScanRelation planned
            && is(planned.relation().table())
            && planned.scan() instanceof SupportsReportStatistics);
  }

  public static boolean isUnplanned(LogicalPlan leaf) {
    return leaf instanceof DataSourceV2Relation relation && is(relation.table());
  }

  /** Returns the columns for which a comparison with a constant leaves out whole partitions. */
  public static Set<String> partitionColumns(LogicalPlan leaf) {
    return !isUnplanned(leaf)
        ? Set.of()
        : Stream.of(((DataSourceV2Relation) leaf).table().partitioning())
            .filter(transform -> ORDERED_TRANSFORMS.contains(transform.name()))
            .map(transform -> String.join(".", transform.references()[0].fieldNames()))
            .collect(Collectors.toSet());
  }

  /** Returns whether the driver should hold no more of the table's files than the query reads. */
  public static boolean hasManyFiles(LogicalPlan leaf) {
    return isUnplanned(leaf)
        && Optional.of(Call.ICEBERG_TABLE.on(((DataSourceV2Relation) leaf).table()))
            .map(table -> Call.ICEBERG_SNAPSHOT.on(table))
            .map(snapshot -> (Map<?, ?>) Call.ICEBERG_SUMMARY.on(snapshot))
            .map(summary -> (String) summary.get("total-data-files"))
            .filter(files -> Long.parseLong(files) > MANY_FILES)
            .isPresent();
  }

  /** Returns whether {@link #onOneSnapshot} can hold several reads of the leaf to the same rows. */
  static boolean canBePinned(LogicalPlan leaf) {
    return leaf.getTagValue(SHARED).isEmpty() && version(leaf).isPresent();
  }

  /**
   * Keeps from being read twice each table of a subquery, there and in the query. Their scans are
   * planned at different times, yet Spark 3.5 takes equal ones for the same and runs only one.
   */
  static void markSharedWithSubqueries(LogicalPlan plan) {
    List<DataSourceV2Relation> reads = reads(plan).toList();
    if (reads.isEmpty()) {
      return;
    }
    Set<String> planned =
        leaves(plan)
            .filter(DataSourceV2ScanRelation.class::isInstance)
            .map(leaf -> ((DataSourceV2ScanRelation) leaf).relation().table().name())
            .collect(Collectors.toSet());
    reads.stream()
        .filter(read -> plan instanceof Subquery || planned.contains(read.table().name()))
        .forEach(read -> read.setTagValue(SHARED, true));
  }

  /**
   * Returns what changes with each commit that a scan of the leaf could see. Only the head of the
   * main branch shows through Spark, so there is none for another branch or a table of metadata.
   */
  public static Optional<String> version(LogicalPlan leaf) {
    return isUnplanned(leaf)
        ? VERSIONS.get(leaf, List.of(), () -> versionNow((DataSourceV2Relation) leaf))
        : Optional.empty();
  }

  private static Optional<String> versionNow(DataSourceV2Relation relation) {
    // This reads no manifest. It comes first, as it refreshes a table that no catalog caches.
    String scan =
        ((SupportsRead) relation.table()).newScanBuilder(relation.options()).build().description();
    Map<String, String> properties = relation.table().properties();
    return Optional.ofNullable(properties.get("current-snapshot-id"))
        .filter(any -> properties.containsKey("format-version"))
        .filter(any -> MAIN_BRANCH.matcher(scan).find() && !relation.options().containsKey("tag"))
        // Only the table's hash tells an older snapshot from the current one.
        .map(
            snapshot ->
                List.of(
                        snapshot,
                        scan,
                        relation.table().hashCode(),
                        relation.options().asCaseSensitiveMap())
                    .toString());
  }

  /**
   * Plans all the scans of each table that a rule has added a read of. On Spark 3.5 a scan takes
   * the snapshot that is current when it lists its files, so a commit could come between two.
   *
   * @return the query as it was before the rule, if one has
   */
  public static LogicalPlan onOneSnapshot(LogicalPlan before, LogicalPlan after) {
    Multiset<String> added = Multisets.difference(names(after), names(before));
    if (added.isEmpty()) {
      return after;
    }
    List<DataSourceV2Relation> reads =
        reads(after).filter(read -> added.contains(read.table().name())).toList();
    List<Optional<String>> versions = reads.stream().map(IcebergTables::versionNow).toList();
    LogicalPlan planned = planned(after, added);
    return versions.equals(reads.stream().map(IcebergTables::versionNow).toList())
        ? planned
        : before;
  }

  private static Multiset<String> names(LogicalPlan plan) {
    return HashMultiset.create(reads(plan).map(read -> read.table().name()).toList());
  }

  private static Stream<DataSourceV2Relation> reads(LogicalPlan plan) {
    return leaves(plan).filter(IcebergTables::isUnplanned).map(DataSourceV2Relation.class::cast);
  }

  /** Returns the leaves of the plan and of its subqueries. */
  private static Stream<LogicalPlan> leaves(LogicalPlan plan) {
    return Plans.nodes(plan).stream()
        .flatMap(
            node ->
                Plans.children(node).isEmpty()
                    ? Stream.of(node)
                    : Plans.subqueries(node).stream().flatMap(IcebergTables::leaves));
  }

  private static LogicalPlan planned(LogicalPlan plan, Multiset<String> tables) {
    // Iceberg answers some aggregates from its manifests, if they are handed over with the scan.
    LogicalPlan leaf =
        Shapes.belowRowByRow(plan instanceof Aggregate aggregate ? aggregate.child() : plan);
    if (!isUnplanned(leaf) || !tables.contains(((DataSourceV2Relation) leaf).table().name())) {
      return withSubqueriesPlanned(plan, tables).mapChildren(child -> planned(child, tables));
    }
    return Plans.rewrite(
        V2ScanRelationPushDown.apply(plan),
        node -> {
          if (isRead(node)) {
            ((DataSourceV2ScanRelation) node).scan().toBatch().planInputPartitions();
          }
          return withSubqueriesPlanned(node, tables);
        });
  }

  private static LogicalPlan withSubqueriesPlanned(LogicalPlan operator, Multiset<String> tables) {
    return operator.mapExpressions(
        root ->
            Plans.<Expression>rewrite(
                root,
                it ->
                    it instanceof SubqueryExpression subquery
                        ? subquery.withNewPlan(planned(subquery.plan(), tables))
                        : it));
  }
}
