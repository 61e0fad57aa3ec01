package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;

/**
 * The files from which keys were read. A write to a table, or a REFRESH, changes its listing in
 * place, and that may happen between a query's planning and its run.
 *
 * @param earlier those by which a Delta scan among them has itself been narrowed
 */
record Listings(List<FileIndex> indexes, List<List<Version>> files, List<Listings> earlier) {
  record Version(String path, long bytes, long modified) {}

  static Listings of(Stream<LogicalPlan> scans) {
    List<FileIndex> all =
        scans
            .flatMap(scan -> Plans.filesOf(scan).stream())
            .map(HadoopFsRelation::location)
            .toList();
    List<FileIndex> folders =
        all.stream().filter(PartitioningAwareFileIndex.class::isInstance).toList();
    return new Listings(
        folders,
        filesOf(folders),
        all.stream()
            .filter(SelectedFiles.class::isInstance)
            .map(it -> ((SelectedFiles) it).listings())
            .filter(Listings::canChange)
            .toList());
  }

  boolean canChange() {
    return !indexes.isEmpty() || !earlier.isEmpty();
  }

  /** Returns whether the listings are still the same. */
  boolean isCurrent() {
    return files.equals(filesOf(indexes)) && earlier.stream().allMatch(Listings::isCurrent);
  }

  private static List<List<Version>> filesOf(List<FileIndex> indexes) {
    return indexes.stream()
        .map(
            index ->
                Plans.listFiles(index, List.of()).stream()
                    .map(
                        it ->
                            new Version(
                                it.getPath().toString(), it.getLen(), it.getModificationTime()))
                    .toList())
        .toList();
  }
}
