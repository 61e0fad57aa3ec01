package dev.tuned.internal.diagnose;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.hash;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.pmod;
import static org.apache.spark.sql.functions.struct;

import dev.tuned.diagnose.Skew;
import dev.tuned.diagnose.Skew.HotKey;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.util.Utils;

/** Boils the counts of all keys down to what {@link Skew} needs, on the executors. */
public final class KeyTally implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int HOTTEST = 10;

  private final long[] partitionRows;

  /** Rows of key, count and partition, the greatest count first. */
  private final ArrayList<Row> hottest = new ArrayList<>();

  private long keys;

  private KeyTally(int partitions) {
    partitionRows = new long[partitions];
  }

  public static Skew measure(Dataset<?> dataset, List<String> keys) {
    int partitions =
        Integer.parseInt(dataset.sparkSession().conf().get("spark.sql.shuffle.partitions").strip());
    Column key = struct(keys.stream().map(dataset::col).toArray(Column[]::new));
    byte[] tally =
        dataset
            .groupBy(key.as("key"))
            .agg(count(lit(1)))
            .withColumn("partition", pmod(hash(col("key")), lit(partitions)))
            .toJavaRDD()
            .mapPartitions(counts -> List.of(of(counts, partitions).toBytes()).iterator())
            .treeAggregate(new KeyTally(partitions).toBytes(), KeyTally::merge, KeyTally::merge);
    return fromBytes(tally).toSkew();
  }

  private static KeyTally of(Iterator<Row> counts, int partitions) {
    KeyTally tally = new KeyTally(partitions);
    counts.forEachRemaining(tally::add);
    return tally;
  }

  /** A tally travels as bytes, which pass even a Kryo that requires classes to be registered. */
  private byte[] toBytes() {
    return Utils.serialize(this);
  }

  private static KeyTally fromBytes(byte[] bytes) {
    return Utils.deserialize(bytes, Utils.getContextOrSparkClassLoader());
  }

  private void add(Row counted) {
    keys++;
    partitionRows[counted.getInt(2)] += rows(counted);
    offer(counted);
  }

  private static byte[] merge(byte[] one, byte[] other) {
    return fromBytes(one).plus(fromBytes(other)).toBytes();
  }

  private KeyTally plus(KeyTally other) {
    keys += other.keys;
    Arrays.setAll(partitionRows, index -> partitionRows[index] + other.partitionRows[index]);
    other.hottest.forEach(this::offer);
    return this;
  }

  private void offer(Row counted) {
    if (hottest.size() < HOTTEST || rows(counted) > rows(hottest.get(HOTTEST - 1))) {
      hottest.add(counted);
      hottest.sort(Comparator.comparingLong(KeyTally::rows).reversed());
      hottest.subList(Math.min(HOTTEST, hottest.size()), hottest.size()).clear();
    }
  }

  private static long rows(Row counted) {
    return counted.getLong(1);
  }

  private Skew toSkew() {
    double total = Arrays.stream(partitionRows).sum();
    return new Skew(
        Arrays.stream(partitionRows).boxed().toList(),
        keys,
        hottest.stream()
            .map(counted -> new HotKey(counted.getStruct(0), rows(counted), rows(counted) / total))
            .toList());
  }
}
