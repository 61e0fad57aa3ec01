package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.types.StructType;
import scala.collection.Seq;

/**
 * The files that another index has listed for one scan. That scan's filters have been applied, so
 * this index ignores them. Its signatures serve both Scala versions. It is public because it is
 * called by name.
 */
public final class ListedFiles implements FileIndex {
  private final FileIndex source;
  private final List<PartitionDirectory> partitions;
  private final Set<Path> paths;

  ListedFiles(FileIndex source, List<PartitionDirectory> partitions) {
    this.source = source;
    this.partitions = partitions;
    this.paths = files().map(FileStatusWithMetadata::getPath).collect(Collectors.toSet());
  }

  private Stream<FileStatusWithMetadata> files() {
    return partitions.stream().flatMap(partition -> Getter.FILES.of(partition).stream());
  }

  /** A shallow clone lists another table's files, and Comet opens one store for a whole scan. */
  boolean isInOneStore() {
    return Stream.concat(Getter.ROOT_PATHS.of(source).stream(), paths.stream())
            .map(path -> path.toUri().getScheme() + "://" + path.toUri().getAuthority())
            .distinct()
            .count()
        == 1;
  }

  /** The narrower result makes the compiler add a method for each Scala's {@code Seq}. */
  @Override
  public scala.collection.immutable.Seq<Path> rootPaths() {
    return Scala.seq(Getter.ROOT_PATHS.of(source));
  }

  @Override
  public Seq<PartitionDirectory> listFiles(
      Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    return Scala.seq(partitions);
  }

  public scala.collection.immutable.Seq<PartitionDirectory> listFiles(
      scala.collection.immutable.Seq<Expression> partitionFilters,
      scala.collection.immutable.Seq<Expression> dataFilters) {
    return Scala.seq(partitions);
  }

  @Override
  public String[] inputFiles() {
    return files().map(file -> file.getPath().toUri().toString()).toArray(String[]::new);
  }

  @Override
  public void refresh() {}

  @Override
  public long sizeInBytes() {
    return files().mapToLong(FileStatusWithMetadata::getLen).sum();
  }

  @Override
  public StructType partitionSchema() {
    return source.partitionSchema();
  }

  /** Two scans share an exchange only if their indexes are equal. */
  @Override
  public boolean equals(Object other) {
    return other instanceof ListedFiles that
        && source.equals(that.source)
        && paths.equals(that.paths);
  }

  @Override
  public int hashCode() {
    return paths.hashCode();
  }

  @Override
  public String toString() {
    return source.toString();
  }
}
