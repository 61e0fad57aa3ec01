package dev.tuned;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.join.JoinStrategy;
import dev.tuned.partition.Action;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * After an executor is lost, some tasks have read a shuffle's first output and others read its
 * second. No row is lost or repeated only if both runs send each row to the same place.
 */
class RetryTest {
  private static final int ROWS = 20_000;

  private final SparkSession spark =
      TestSpark.session(Map.of("spark.sql.adaptive.coalescePartitions.enabled", "false"));
  @TempDir Path folder;

  private Dataset<Row> withUuids() {
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(LongStream.range(0, ROWS).boxed().toList(), 2)
            .map(id -> RowFactory.create(id, 0L, UUID.randomUUID().toString())),
        StructType.fromDDL("id BIGINT, k BIGINT, token STRING"));
  }

  private Dataset<Row> withTimes() {
    String query =
        "(SELECT X ID, LOCALTIMESTAMP AS TOKEN FROM SYSTEM_RANGE(0, " + (ROWS - 1) + ")) T";
    return spark.read().jdbc("jdbc:h2:mem:retries", query, "ID", 0, ROWS, 4, new Properties());
  }

  /** Returns which rows share a partition. */
  private static Set<Set<Long>> together(Dataset<Row> rows, String partition) {
    List<Row> all = rows.selectExpr("id", partition).collectAsList();
    assertThat(all).hasSize(ROWS);
    return Set.copyOf(
        all.stream()
            .collect(
                Collectors.groupingBy(
                    row -> row.get(1),
                    Collectors.mapping(row -> row.getLong(0), Collectors.toSet())))
            .values());
  }

  /** A task's rows that stay together are lost or repeated no more than in plain Spark. */
  @Test
  void aWriteMovesAllTheRowsOfATaskToOnePlace() {
    for (Dataset<Row> source : List.of(withUuids(), withTimes())) {
      String path = folder.resolve(UUID.randomUUID().toString()).toString();
      Dataset<Row> rows = source.selectExpr("*", "spark_partition_id() AS task");

      assertThat(Tuned.write(rows).targetFileSize("300KB").parquet(path).action())
          .isEqualTo(Action.REBALANCE);

      Dataset<Row> written = spark.read().parquet(path);
      assertThat(together(written, "struct(task, left(_metadata.file_name, 10))"))
          .isEqualTo(together(written, "task"));
    }
  }

  @Test
  void aSaltedJoinSendsEachRowToTheSameTaskOnEveryRun() {
    Dataset<Row> joined =
        Tuned.join(withUuids(), spark.range(3).toDF("k"))
            .on("k")
            .hotKeys(0)
            .strategy(JoinStrategy.SALT)
            .plan()
            .dataset();

    assertThat(
            together(joined, "spark_partition_id()")
                .equals(together(joined, "spark_partition_id()")))
        .as("the same partitions")
        .isTrue();
  }
}
