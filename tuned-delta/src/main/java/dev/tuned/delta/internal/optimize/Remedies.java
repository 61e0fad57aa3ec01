package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.OptimizePlan;
import dev.tuned.delta.OptimizePlan.Action;
import dev.tuned.delta.OptimizePlan.PartitionRewrite;
import dev.tuned.delta.OptimizeResult;
import dev.tuned.delta.TableHealth.Advice;
import dev.tuned.delta.TableHealth.Remedy;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.delta.internal.log.Sql;
import dev.tuned.delta.internal.log.ZOrderHistory;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.size.DataSize;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Runs a piece of advice on the latest version of a table. */
public final class Remedies {
  private final DeltaInternals table;
  private final Advice advice;
  private final BooleanSupplier hasTime;
  private final long started = System.nanoTime();

  /** The run starts no further batch once {@code hasTime} is false. */
  public Remedies(DeltaInternals table, Advice advice, BooleanSupplier hasTime) {
    this.table = table;
    this.advice = advice;
    this.hasTime = hasTime;
  }

  public OptimizeResult run() {
    if (advice.remedy() == Remedy.PURGE) {
      return purge();
    }
    boolean full = advice.remedy() == Remedy.OPTIMIZE_FULL;
    // A run in full skips nothing by itself, where any other finds what needs it.
    List<List<@Nullable String>> leftOut =
        full ? partitions(false).stream().map(Partition::values).toList() : List.of();
    OptimizeRequest request =
        new OptimizeRequest(List.of(), advice.columns(), Optional.empty(), full);
    return new OptimizeRun(table, request, started).limitedBy(leftOut, hasTime).run();
  }

  /** Returns the partitions that the advice names, or else all the others. */
  private List<Partition> partitions(boolean named) {
    LogSurvey.sizeSnapshots(table);
    Set<Map<String, @Nullable String>> advised = new HashSet<>(advice.partitions());
    return new LogSurvey(table, ZOrderHistory.none(table), List.of())
        .partitions().stream().filter(each -> advised.contains(valuesOf(each)) == named).toList();
  }

  private Map<String, @Nullable String> valuesOf(Partition partition) {
    return partition.valuesBy(table.partitionSchema().fieldNames());
  }

  /** Delta's REORG is a compaction of the files that have deletion vectors. */
  private OptimizeResult purge() {
    List<Partition> stale =
        partitions(true).stream().filter(each -> each.withDeletes().files() > 0).toList();
    OptimizePlan plan = Decisions.announce(describe(stale));
    int done = 0;
    while (done < stale.size() && hasTime.getAsBoolean()) {
      int end = Math.min(done + Batches.MOST_PARTITIONS, stale.size());
      table.session().sql(reorg(stale.subList(done, end))).collectAsList();
      done = end;
    }
    DeltaInternals end = table.latest();
    return new OptimizeResult(
        plan,
        table.total(),
        end.total(),
        done,
        advice.partitions().size() - done,
        end.version(),
        0,
        Duration.ofNanos(System.nanoTime() - started));
  }

  private OptimizePlan describe(List<Partition> stale) {
    DataSize target =
        DeltaSettings.size(table.session(), DeltaSettings.MAX_FILE_SIZE)
            .orElse(FileSizes.DELTAS_DEFAULT);
    return new OptimizePlan(
        Action.COMPACT,
        List.of(),
        table.version(),
        stale.stream()
            .map(each -> new PartitionRewrite(valuesOf(each), each.withDeletes(), target))
            .toList(),
        advice.partitions().size() - stale.size(),
        (stale.size() + Batches.MOST_PARTITIONS - 1) / Batches.MOST_PARTITIONS,
        advice.reason());
  }

  private String reorg(List<Partition> batch) {
    StructField[] columns = table.partitionSchema().fields();
    String where =
        columns.length == 0
            ? ""
            : " WHERE " + Sql.anyOf(columns, batch.stream().map(Partition::values).toList());
    return "REORG TABLE " + table.name() + where + " APPLY (PURGE)";
  }
}
