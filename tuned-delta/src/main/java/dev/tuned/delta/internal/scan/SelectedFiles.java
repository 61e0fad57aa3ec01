package dev.tuned.delta.internal.scan;

import dev.tuned.delta.internal.log.LateBinding;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.NarrowedIndex;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.files.TahoeFileIndex;
import org.apache.spark.sql.delta.files.TahoeFileIndexWithSnapshotDescriptor;
import scala.collection.Seq;

/**
 * Some of the files of one of Delta's indexes. It is such an index itself, so Delta still applies
 * deletion vectors to it. Its signatures serve both Scala versions.
 */
public final class SelectedFiles extends TahoeFileIndexWithSnapshotDescriptor
    implements NarrowedIndex {
  private final TahoeFileIndex whole;
  private final Set<String> paths;
  private final long bytes;
  private final Listings listings;

  /**
   * @param paths the files to list, as the log spells them
   * @param bytes the size by which Spark is to choose its joins
   * @param listings what the selection was made from; once that has changed, all files are listed
   */
  SelectedFiles(TahoeFileIndex whole, Set<String> paths, long bytes, Listings listings) {
    super(whole.spark(), whole.deltaLog(), whole.path(), whole);
    this.whole = whole;
    this.paths = paths;
    this.bytes = bytes;
    this.listings = listings;
  }

  @Override
  public TahoeFileIndex whole() {
    return whole;
  }

  Listings listings() {
    return listings;
  }

  boolean includes(AddFile file) {
    return paths.contains(file.path())
        && (!(whole instanceof SelectedFiles outer) || outer.includes(file));
  }

  @Override
  public Seq<AddFile> matchingFiles(Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    return matching(partitionFilters, dataFilters);
  }

  public scala.collection.immutable.Seq<AddFile> matchingFiles(
      scala.collection.immutable.Seq<Expression> partitionFilters,
      scala.collection.immutable.Seq<Expression> dataFilters) {
    return matching(partitionFilters, dataFilters);
  }

  private scala.collection.immutable.Seq<AddFile> matching(
      Object partitionFilters, Object dataFilters) {
    List<AddFile> all =
        Scala.list(
            LateBinding.call(whole, "matchingFiles", partitionFilters, dataFilters), AddFile.class);
    return Scala.seq(
        listings.isCurrent()
            ? all.stream().filter(file -> paths.contains(file.path())).toList()
            : all);
  }

  @Override
  public String[] inputFiles() {
    return whole.inputFiles();
  }

  @Override
  public void refresh() {}

  @Override
  public long sizeInBytes() {
    return bytes;
  }

  /** Two scans share an exchange only if their indexes are equal. */
  @Override
  public boolean equals(Object other) {
    return other instanceof SelectedFiles that
        && whole.equals(that.whole)
        && paths.equals(that.paths)
        && listings.equals(that.listings);
  }

  @Override
  public int hashCode() {
    return paths.hashCode();
  }
}
