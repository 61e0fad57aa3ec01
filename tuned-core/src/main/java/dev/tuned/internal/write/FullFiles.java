package dev.tuned.internal.write;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedRule;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;

/**
 * Splits the large directories of a sized write into equal files, and starts the largest first.
 *
 * <p>AQE fills one piece after another, which leaves a small last file. And a task that writes a
 * full file takes far longer than the others, so it would hold up the stage if it started last.
 */
final class FullFiles extends TunedRule<SparkPlan> {
  private static final TreeNodeTag<Long> FILE_BYTES = new TreeNodeTag<>("tuned.fileBytes");

  /** What AQE leaves whole, or merges, is no larger than so many files. */
  private static final double ADVISORY_FILES = 1.2;

  private record Piece(ShufflePartitionSpec spec, long bytes) {}

  FullFiles(SparkSession spark) {
    super(spark, RuleName.FULL_FILES);
  }

  /** Shuffles by the keys, and marks that shuffle for this rule, which touches no other. */
  static Dataset<Row> rebalanced(Dataset<Row> rows, List<Column> keys, double fileBytes) {
    Dataset<Row> rebalanced =
        Partitions.rebalanced(rows, keys, Math.round(ADVISORY_FILES * fileBytes));
    Shapes.belowProjections(Plans.analyzed(rebalanced))
        .setTagValue(FILE_BYTES, Math.max(1, Math.round(fileBytes)));
    return rebalanced;
  }

  @Override
  protected SparkPlan rewrite(SparkPlan plan) {
    if (!(plan instanceof AQEShuffleReadExec read
        && read.child() instanceof ShuffleQueryStageExec stage)) {
      return plan.mapChildren(this::rewrite);
    }
    return Scala.optional(stage.logicalLink())
        .flatMap(logical -> Scala.optional(logical.getTagValue(FILE_BYTES)))
        .flatMap(fileBytes -> pieces(read, stage, fileBytes))
        .<SparkPlan>map(specs -> CaseClass.AQE_SHUFFLE_READ_EXEC.create(stage, Scala.seq(specs)))
        .orElse(plan);
  }

  private Optional<List<ShufflePartitionSpec>> pieces(
      AQEShuffleReadExec read, ShuffleQueryStageExec stage, long fileBytes) {
    Optional<List<MapStatus>> outputs =
        Scala.optional(stage.mapStats()).flatMap(it -> outputsOf(it.shuffleId()));
    if (outputs.isEmpty()) {
      return Optional.empty();
    }
    List<List<Piece>> partitions = new ArrayList<>();
    for (ShufflePartitionSpec spec : Getter.PARTITION_SPECS.of(read)) {
      if (spec instanceof CoalescedPartitionSpec merged) {
        long bytes = Scala.optional(merged.dataSize()).map(Long.class::cast).orElse(0L);
        partitions.add(List.of(new Piece(spec, bytes)));
      } else if (!(spec instanceof PartialReducerPartitionSpec part)) {
        return Optional.empty();
      } else if (part.startMapIndex() == 0) {
        partitions.add(split(part.reducerIndex(), outputs.get(), fileBytes));
      }
    }
    return Optional.of(
        partitions.stream()
            .sorted(Comparator.comparingLong(pieces -> -pieces.get(0).bytes))
            .flatMap(List::stream)
            .map(Piece::spec)
            .toList());
  }

  /** Returns nothing while the output of a lost executor is missing. */
  private static Optional<List<MapStatus>> outputsOf(int shuffle) {
    var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    MapStatus[] outputs = tracker.shuffleStatuses().apply(shuffle).mapStatuses().clone();
    return Stream.of(outputs).allMatch(Objects::nonNull)
        ? Optional.of(List.of(outputs))
        : Optional.empty();
  }

  /** The pieces take each map output once, whatever the sizes say. */
  private List<Piece> split(int reducer, List<MapStatus> outputs, long fileBytes) {
    long[] sizes = outputs.stream().mapToLong(output -> output.getSizeForBlock(reducer)).toArray();
    long remaining = LongStream.of(sizes).sum();
    int files = FilePlanner.fullFiles((double) remaining / fileBytes, Sessions.cores(spark));
    List<Piece> pieces = new ArrayList<>();
    int from = 0;
    long filled = 0;
    for (int next = 1; next <= sizes.length; next++) {
      filled += sizes[next - 1];
      int filesLeft = files - pieces.size();
      if (next == sizes.length
          || (filesLeft > 1 && filled > 0 && filled + sizes[next] / 2 >= remaining / filesLeft)) {
        pieces.add(new Piece(new PartialReducerPartitionSpec(reducer, from, next, filled), filled));
        remaining -= filled;
        filled = 0;
        from = next;
      }
    }
    return pieces;
  }
}
