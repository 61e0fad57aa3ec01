package dev.tuned.delta.internal.optimize;

import static java.util.stream.Collectors.joining;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.OptimizePlan;
import dev.tuned.delta.OptimizePlan.Action;
import dev.tuned.delta.OptimizePlan.PartitionRewrite;
import dev.tuned.delta.internal.log.ColumnPath;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.Sql;
import dev.tuned.size.DataSize;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;

/**
 * A plan that can be run: one of Delta's OPTIMIZE commands for each batch.
 *
 * @param tuned false if Tuned is switched off, and the one batch is the plain command
 */
public record OptimizeWork(
    DeltaInternals table,
    Action action,
    List<ColumnPath> zOrder,
    OptimizeRequest request,
    boolean tuned,
    List<List<PlannedRewrite>> batches,
    DataSize batchSize,
    int partitionsInTable,
    int partitionsSelected,
    String reason) {

  static FileCount files(List<PlannedRewrite> rewrites) {
    return rewrites.stream().map(PlannedRewrite::files).reduce(FileCount.NONE, FileCount::plus);
  }

  public OptimizePlan describe() {
    List<PartitionRewrite> rewrites =
        batches.stream().flatMap(List::stream).map(this::describe).toList();
    return new OptimizePlan(
        action,
        zOrder.isEmpty()
            ? table.clusteringColumns()
            : zOrder.stream().map(ColumnPath::name).toList(),
        table.version(),
        rewrites,
        partitionsSelected - rewrites.size(),
        batches.size(),
        reason);
  }

  private PartitionRewrite describe(PlannedRewrite rewrite) {
    return new PartitionRewrite(
        rewrite.partition().valuesBy(table.partitionSchema().fieldNames()),
        rewrite.files(),
        rewrite.layout().fileSize(rewrite.files().size()));
  }

  /** Runs one batch, and returns how many partitions Delta rewrote. */
  int run(List<PlannedRewrite> batch) {
    Map<String, String> settings = new HashMap<>(batch.get(0).layout().settings());
    if (tuned) {
      // Lets Delta split one large partition's compaction into commits too.
      settings.put(DeltaSettings.BATCH_SIZE, Long.toString(batchSize.bytes()));
    }
    Row outcome =
        DeltaSettings.with(
            table.session(),
            settings,
            () -> table.session().sql(sql(batch)).collectAsList().get(0));
    return outcome.<Row>getAs("metrics").<Long>getAs("partitionsOptimized").intValue();
  }

  private String sql(List<PlannedRewrite> batch) {
    StringBuilder sql = new StringBuilder("OPTIMIZE ").append(table.reference());
    if (action == Action.CLUSTER && request.full()) {
      sql.append(" FULL");
    }
    boolean wholeTable = request.predicates().isEmpty() && batch.size() == partitionsInTable;
    if (!wholeTable && table.partitionSchema().fields().length > 0) {
      var values = batch.stream().map(rewrite -> rewrite.partition().values()).toList();
      sql.append(" WHERE ").append(Sql.anyOf(table.partitionSchema().fields(), values));
    }
    if (action == Action.ZORDER) {
      sql.append(zOrder.stream().map(ColumnPath::sql).collect(joining(", ", " ZORDER BY (", ")")));
    }
    return sql.toString();
  }
}
