package dev.tuned.delta.internal.scan;

import static java.util.stream.Collectors.toSet;

import dev.tuned.delta.internal.log.LateBinding;
import dev.tuned.internal.compat.DeltaCall;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.NarrowedIndex;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.delta.DeltaTableUtils;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import org.apache.spark.sql.delta.files.TahoeFileIndex;
import org.apache.spark.sql.delta.stats.PreparedDeltaFileIndex;

/** A scan whose version and files Delta has chosen. */
public record PinnedScan(
    LogicalPlan leaf, TahoeFileIndex index, Snapshot snapshot, List<AddFile> files) {

  /** Returns the scan, if the leaf is one that Delta has prepared for a query. */
  static Optional<PinnedScan> ofQuery(LogicalPlan leaf) {
    return indexOf(leaf)
        .flatMap(
            index ->
                NarrowedIndex.original(index) instanceof PreparedDeltaFileIndex prepared
                    ? Optional.of(
                        of(
                            leaf,
                            index,
                            prepared.preparedScan().scannedSnapshot(),
                            DeltaCall.FILES.on(prepared.preparedScan())))
                    : Optional.empty());
  }

  /** Returns the scan, if the leaf reads the table that this thread's transaction is changing. */
  public static Optional<PinnedScan> ofTarget(LogicalPlan leaf) {
    return indexOf(leaf)
        .flatMap(
            index ->
                NarrowedIndex.original(index) instanceof TahoeBatchFileIndex batch
                        && batch.actionType().equals("batch")
                        && batch.snapshot() instanceof Snapshot snapshot
                        && OptimisticTransaction.getActive()
                            .exists(active -> active.snapshot().equals(snapshot))
                    ? Optional.of(of(leaf, index, snapshot, LateBinding.call(batch, "addFiles")))
                    : Optional.empty());
  }

  private static Optional<TahoeFileIndex> indexOf(LogicalPlan leaf) {
    return Plans.filesOf(leaf)
        .filter(table -> !leaf.isStreaming() && table.location() instanceof TahoeFileIndex)
        .map(table -> (TahoeFileIndex) table.location());
  }

  private static PinnedScan of(
      LogicalPlan leaf, TahoeFileIndex index, Snapshot snapshot, Object files) {
    return new PinnedScan(leaf, index, snapshot, Scala.list(files, AddFile.class));
  }

  /** Returns those of the files that no rule has yet left out. */
  List<AddFile> remainingFiles() {
    return index instanceof SelectedFiles selected
        ? files.stream().filter(selected::includes).toList()
        : files;
  }

  static boolean hasVector(AddFile file) {
    return file.deletionVector() != null;
  }

  public static long bytes(List<AddFile> files) {
    return files.stream().mapToLong(AddFile::size).sum();
  }

  /** Returns a scan of only these files. The arguments are those of {@link SelectedFiles}. */
  LogicalPlan narrowedTo(List<AddFile> kept, long bytes, Listings listings) {
    return DeltaTableUtils.replaceFileIndex(
        leaf,
        new SelectedFiles(
            index, kept.stream().map(AddFile::path).collect(toSet()), bytes, listings));
  }
}
