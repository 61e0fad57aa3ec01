package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.FileGroup;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.stream.Stream;

/** Foresees which files of a clustered table Delta will rewrite. */
record Clustering(List<String> columns, DataSize finishedCube) {

  static Clustering of(DeltaInternals table) {
    String key = "spark.databricks.delta.optimize.clustering.mergeStrategy.minCubeSize.threshold";
    return new Clustering(
        table.clusteringColumns(), DataSize.parse(table.session().conf().get(key)));
  }

  /** New files are merged with the unfinished cubes; in full, so are cubes of other columns. */
  FileCount filesToRewrite(Partition table, boolean full) {
    List<FileGroup> open = table.groups().stream().filter(this::isOpen).toList();
    List<FileGroup> outdated =
        table.groups().stream().filter(group -> full && isOutdated(group)).toList();
    if (outdated.isEmpty() && open.size() == 1 && open.get(0).isOrdered()) {
      return FileCount.NONE;
    }
    return Stream.concat(open.stream(), outdated.stream())
        .map(FileGroup::all)
        .reduce(FileCount.NONE, FileCount::plus);
  }

  boolean isOutdated(FileGroup group) {
    return group.isOrdered() && !group.orderedBy().equals(columns);
  }

  private boolean isOpen(FileGroup group) {
    return !group.isOrdered()
        || (group.orderedBy().equals(columns) && finishedCube.exceeds(group.all().size()));
  }
}
