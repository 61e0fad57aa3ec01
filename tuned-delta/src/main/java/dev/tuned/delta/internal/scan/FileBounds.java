package dev.tuned.delta.internal.scan;

import static org.apache.spark.sql.functions.col;

import dev.tuned.internal.runtime.Jobs;
import java.lang.ref.SoftReference;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.delta.DeltaColumnMapping;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Reads from the log between which values a column lies in each file of one version. */
final class FileBounds {
  /** Any further files count as having no statistics, and so are always read. */
  private static final int MAX_FILES = 200_000;

  private static final Map<Snapshot, SoftReference<Map<String, Map<String, Bounds>>>> READ =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** Two {@link SortKeys}, both inclusive. One that is null is unknown. */
  @SuppressWarnings("ArrayRecordComponent")
  record Bounds(byte @Nullable [] lower, byte @Nullable [] upper) {
    static final Bounds UNKNOWN = new Bounds(null, null);
  }

  private FileBounds() {}

  /** Returns the bounds by the path in the log, for those files that have any. */
  static Map<String, Bounds> of(SparkSession spark, Snapshot snapshot, StructField column) {
    Map<String, Map<String, Bounds>> byColumn =
        Optional.ofNullable(READ.get(snapshot))
            .map(SoftReference::get)
            .orElseGet(ConcurrentHashMap::new);
    READ.put(snapshot, new SoftReference<>(byColumn));
    // A time in a partition's value or in the statistics is read in the session's zone.
    String key = column.name() + " in " + spark.conf().get("spark.sql.session.timeZone");
    if (!byColumn.containsKey(key)) {
      Jobs.measure(spark, "reading the files' statistics", () -> read(snapshot, column))
          .ifPresent(bounds -> byColumn.put(key, bounds));
    }
    return byColumn.getOrDefault(key, Map.of());
  }

  static boolean isPartitionColumn(Snapshot snapshot, StructField column) {
    return snapshot.metadata().partitionSchema().getFieldIndex(column.name()).isDefined();
  }

  private static Map<String, Bounds> read(Snapshot snapshot, StructField column) {
    String stored = DeltaColumnMapping.getPhysicalName(column);
    DataType type = column.dataType();
    Dataset<Row> files = snapshot.withStats();
    Column minimum = col("stats.minValues").getField(stored);
    Column maximum = col("stats.maxValues").getField(stored);
    if (isPartitionColumn(snapshot, column)) {
      minimum = col("partitionValues").getItem(stored).cast(type);
      maximum = minimum;
    } else if (!typeAt(files.schema(), "stats", "minValues", stored).equals(Optional.of(type))) {
      return Map.of();
    }
    Map<String, Bounds> bounds = new HashMap<>();
    Dataset<Row> rows = files.select(col("path"), minimum, maximum).limit(MAX_FILES);
    for (InternalRow row : rows.queryExecution().executedPlan().executeCollect()) {
      bounds.put(
          row.getString(0),
          new Bounds(
              row.isNullAt(1) ? null : SortKeys.lowerBound(row.get(1, type), type),
              row.isNullAt(2) ? null : SortKeys.upperBound(row.get(2, type), type)));
    }
    return bounds;
  }

  static Optional<StructField> field(DataType parent, String name) {
    return parent instanceof StructType struct && struct.getFieldIndex(name).isDefined()
        ? Optional.of(struct.apply(name))
        : Optional.empty();
  }

  private static Optional<DataType> typeAt(StructType schema, String... path) {
    Optional<DataType> type = Optional.of(schema);
    for (String name : path) {
      type = type.flatMap(parent -> field(parent, name)).map(StructField::dataType);
    }
    return type;
  }
}
