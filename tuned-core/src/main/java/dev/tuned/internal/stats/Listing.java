package dev.tuned.internal.stats;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;

/**
 * The files in the partitions that a scan reads, summed up.
 *
 * @param version stays equal for as long as these are the same files
 */
record Listing(int files, long bytes, HashCode version) {
  private record Key(Object snapshot, List<Expression> partitionFilters) {}

  /** Delta queries its log for each listing, though one version always has the same files. */
  private static final Cache<Key, Listing> OF_DELTA =
      CacheBuilder.newBuilder().maximumSize(1024).build();

  /** Returns nothing for a source that is not files. */
  static Optional<Listing> of(Scan scan) {
    return Plans.filesOf(scan.leaf()).map(table -> recallOrList(scan, table));
  }

  private static Listing recallOrList(Scan scan, HadoopFsRelation table) {
    List<Expression> filters = scan.partitionFilters();
    Optional<Key> key =
        DeltaScans.pinnedVersionOf(table).map(snapshot -> new Key(snapshot, byPosition(scan)));
    Listing listing =
        key.map(OF_DELTA::getIfPresent)
            .orElseGet(() -> sum(Plans.listFiles(table.location(), filters)));
    key.ifPresent(it -> OF_DELTA.put(it, listing));
    return listing;
  }

  private static List<Expression> byPosition(Scan scan) {
    return scan.partitionFilters().stream()
        .map(it -> Expressions.bound(it, Plans.output(scan.leaf())).canonicalized())
        .toList();
  }

  private static Listing sum(List<FileStatusWithMetadata> files) {
    Hasher hasher = Hashing.murmur3_128().newHasher();
    for (FileStatusWithMetadata file : files) {
      hasher
          .putUnencodedChars(file.getPath().toString())
          .putLong(file.getLen())
          .putLong(file.getModificationTime())
          .putInt(file.metadata().hashCode());
    }
    long bytes = files.stream().mapToLong(FileStatusWithMetadata::getLen).sum();
    return new Listing(files.size(), bytes, hasher.hash());
  }
}
