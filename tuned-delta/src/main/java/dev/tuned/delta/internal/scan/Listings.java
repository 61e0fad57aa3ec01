package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;

/**
 * The files from which keys were read. A write to a table, or a REFRESH, changes its listing in
 * place, and that may happen between a query's planning and its run.
 *
 * @param narrowed the Delta scans among the sources, if keys have chosen their files in turn
 */
record Listings(List<FileIndex> indexes, List<List<Version>> files, List<SelectedFiles> narrowed)
    implements BooleanSupplier {
  record Version(String path, long bytes, long modified) {}

  static Listings of(List<KeySource> sources) {
    List<FileIndex> all =
        sources.stream()
            .flatMap(source -> Plans.filesOf(source.leaf()).stream())
            .map(HadoopFsRelation::location)
            .toList();
    List<FileIndex> folders =
        all.stream().filter(PartitioningAwareFileIndex.class::isInstance).toList();
    return new Listings(
        folders,
        filesOf(folders),
        all.stream()
            .filter(SelectedFiles.class::isInstance)
            .map(SelectedFiles.class::cast)
            .toList());
  }

  boolean canChange() {
    return !indexes.isEmpty() || !narrowed.isEmpty();
  }

  /** Returns whether the listings are still the same. */
  @Override
  public boolean getAsBoolean() {
    return files.equals(filesOf(indexes)) && narrowed.stream().allMatch(SelectedFiles::isCurrent);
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
