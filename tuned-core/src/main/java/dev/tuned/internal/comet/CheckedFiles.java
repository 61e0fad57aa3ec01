package dev.tuned.internal.comet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Sets;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.tuned.internal.comet.ParquetCheck.Split;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.ObjectStores;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.stats.sample.Footers.Version;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.util.SerializableConfiguration;

/**
 * Runs a {@link ParquetCheck} over files, and remembers the outcome while they are unchanged. A few
 * small files are read on the driver. More are read by a job, whose tasks each return one boolean.
 */
final class CheckedFiles {
  private static final int MAX_FILES_ON_DRIVER = 16;
  private static final long MAX_BYTES_ON_DRIVER = 32L << 20;
  private static final long SPLIT_BYTES = 128L << 20;

  /** There a check makes about as many requests as the scan itself, so Spark reads larger scans. */
  private static final int MAX_FILES_IN_OBJECT_STORE = 256;

  /** The columns of each file that passed, so that only new files and columns are read. */
  private static final Cache<HashCode, Set<HashCode>> PASSED =
      CacheBuilder.newBuilder().maximumSize(100_000).build();

  /** The outcome for all the files of a scan, which may be more than the other cache holds. */
  private static final Cache<HashCode, Boolean> SCANS =
      CacheBuilder.newBuilder().maximumSize(1_000).build();

  private CheckedFiles() {}

  /**
   * Returns whether every file is known to pass.
   *
   * @param mayReadLittle is asked before a job is run, and gives up instead if it is true
   */
  static boolean allPass(
      HadoopFsRelation table,
      List<Version> files,
      ParquetCheck check,
      BooleanSupplier mayReadLittle) {
    Map<String, HashCode> columns = new HashMap<>();
    Hasher scan = Hashing.murmur3_128().newHasher();
    for (String column : check.columns()) {
      columns.put(column, hash(check.only(Set.of(column)).identity()));
    }
    scan.putBytes(hash(check.identity()).asBytes());
    files.forEach(file -> scan.putBytes(hash(file).asBytes()));
    HashCode key = scan.hash();
    Boolean known = SCANS.getIfPresent(key);
    if (known != null) {
      return known;
    }

    List<Version> unread = new ArrayList<>();
    Set<String> unchecked = new HashSet<>();
    for (Version file : files) {
      Set<HashCode> passed = passed(file);
      List<String> missing =
          check.columns().stream().filter(it -> !passed.contains(columns.get(it))).toList();
      if (!missing.isEmpty()) {
        unread.add(file);
        unchecked.addAll(missing);
      }
    }
    if (needsManyRequests(unread) || (!fitsDriver(unread) && mayReadLittle.getAsBoolean())) {
      return false;
    }
    boolean passes = unread.isEmpty() || read(table, unread, check.only(unchecked));
    if (passes) {
      remember(unread, Set.copyOf(columns.values()));
    }
    SCANS.put(key, passes);
    return passes;
  }

  private static HashCode hash(Object value) {
    return Hashing.murmur3_128().hashString(value.toString(), UTF_8);
  }

  private static Set<HashCode> passed(Version file) {
    Set<HashCode> columns = PASSED.getIfPresent(hash(file));
    return columns == null ? Set.of() : columns;
  }

  /** The files of a table share one set, so that an entry stays small however wide the table is. */
  private static void remember(List<Version> files, Set<HashCode> columns) {
    Map<Set<HashCode>, Set<HashCode>> unions = new HashMap<>();
    for (Version file : files) {
      PASSED.put(
          hash(file),
          unions.computeIfAbsent(passed(file), before -> Set.copyOf(Sets.union(before, columns))));
    }
  }

  private static boolean needsManyRequests(List<Version> files) {
    return files.size() > MAX_FILES_IN_OBJECT_STORE
        && ObjectStores.hold(new Path(URI.create(files.get(0).path())));
  }

  private static boolean fitsDriver(List<Version> files) {
    return files.size() <= MAX_FILES_ON_DRIVER && bytes(files) <= MAX_BYTES_ON_DRIVER;
  }

  private static long bytes(List<Version> files) {
    return files.stream().mapToLong(Version::bytes).sum();
  }

  private static boolean read(HadoopFsRelation table, List<Version> files, ParquetCheck check) {
    SparkSession spark = table.sparkSession();
    Configuration conf = spark.sessionState().newHadoopConfWithOptions(table.options());
    List<Split> splits = new ArrayList<>();
    for (Version file : files) {
      for (long start = 0; start < file.bytes(); start += SPLIT_BYTES) {
        splits.add(new Split(file.path(), start, start + SPLIT_BYTES));
      }
    }
    if (fitsDriver(files) || splits.isEmpty()) {
      return allPass(splits.iterator(), check, conf);
    }
    long tasks =
        Math.min(splits.size(), Math.max(Sessions.cores(spark), bytes(files) / SPLIT_BYTES));
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Broadcast<SerializableConfiguration> shared =
        context.broadcast(new SerializableConfiguration(conf));
    try {
      return context
          .parallelize(splits, (int) tasks)
          .mapPartitions(some -> List.of(allPass(some, check, shared.value().value())).iterator())
          .reduce((one, other) -> one && other);
    } finally {
      shared.destroy();
    }
  }

  private static boolean allPass(Iterator<Split> splits, ParquetCheck check, Configuration conf) {
    while (splits.hasNext()) {
      Split split = splits.next();
      // Spark's reader has the last word on a file that cannot be read: it skips it, or fails.
      if (!Guard.attempt("checking a Parquet file", () -> check.passes(split, conf))
          .orElse(false)) {
        return false;
      }
    }
    return true;
  }
}
