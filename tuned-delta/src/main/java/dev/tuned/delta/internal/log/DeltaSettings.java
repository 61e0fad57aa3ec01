package dev.tuned.delta.internal.log;

import dev.tuned.size.DataSize;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.RuntimeConfig;
import org.apache.spark.sql.SparkSession;

/** Reads and changes the settings of a private session. Never hand it the caller's. */
public final class DeltaSettings {
  public static final String MAX_FILE_SIZE = "spark.databricks.delta.optimize.maxFileSize";
  public static final String BATCH_SIZE = "spark.databricks.delta.optimize.batchSize";
  public static final String SNAPSHOT_PARTITIONS = "spark.databricks.delta.snapshotPartitions";
  public static final int DELTAS_SNAPSHOT_PARTITIONS = 50;

  private DeltaSettings() {}

  /** Does one step with other settings, so that they do not reach the steps after it. */
  public static <T> T with(SparkSession session, Map<String, String> settings, Supplier<T> step) {
    RuntimeConfig current = session.conf();
    Map<String, Optional<String>> before = new HashMap<>();
    settings.keySet().forEach(key -> before.put(key, chosen(session, key)));
    try {
      settings.forEach(current::set);
      return step.get();
    } finally {
      before.forEach(
          (key, value) ->
              value.ifPresentOrElse(old -> current.set(key, old), () -> current.unset(key)));
    }
  }

  /** Returns a size that someone has set. A default does not count. */
  public static Optional<DataSize> size(SparkSession session, String key) {
    return chosen(session, key).map(DataSize::parse);
  }

  public static Optional<String> chosen(SparkSession session, String key) {
    return Optional.ofNullable(session.conf().get(key, null));
  }
}
