package dev.tuned.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When files change, each query sees what it would see in the uncached job. */
class CacheSourcesTest extends CacheFixture {
  private final String table = "source_" + System.nanoTime();

  @TempDir Path folder;

  @Test
  void aFreshReadSeesANewFileAndTheOldListingDoesNot() {
    append(0, 10);
    Dataset<Row> shared = read();
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      assertThat(value(total(shared))).isEqualTo(90);
      assertThat(value(total(read()))).isEqualTo(90);
      append(10, 11);
      assertThat(value(total(read()))).isEqualTo(110);
      assertThat(value(total(shared))).isEqualTo(90);
      assertThat(scope.report().hits()).isEqualTo(3);
    }
  }

  @Test
  void rowsThatOneConsumerAppendsAreStillNewToTheNext() {
    append(0, 98);
    Dataset<Row> known = spark.read().parquet(path());
    Dataset<Row> fresh = costly().join(known, "id", "left_anti").select("id", "twice");
    try (CacheScope scope = open(fresh, fresh, fresh)) {
      fresh.write().mode("append").parquet(path());
      fresh.write().parquet(folder + "/audit");
      assertThat(scope.report().hits()).isEqualTo(2);
    }
    assertThat(spark.read().parquet(folder + "/audit").count()).isEqualTo(2);
    assertThat(known.count()).isEqualTo(98);
  }

  @Test
  void aTableThatIsDroppedAndCreatedGivesItsNewRows() {
    spark.range(10).write().saveAsTable(table);
    try (CacheScope scope = Tuned.cache(doubled(spark.table(table))).uses(9).open()) {
      assertThat(value(total(doubled(spark.table(table))))).isEqualTo(90);
      spark.sql("DROP TABLE " + table);
      spark.range(3).write().saveAsTable(table);
      assertThat(value(total(doubled(spark.table(table))))).isEqualTo(6);
      assertThat(scope.report().hits()).isEqualTo(1);
    } finally {
      spark.sql("DROP TABLE " + table);
    }
  }

  @Test
  void aPartitionedTableIsServedUntilItsOwnPartitionsChange() {
    spark
        .range(10)
        .selectExpr("id", "id % 2 AS p")
        .write()
        .partitionBy("p")
        .option("path", path())
        .saveAsTable(table);
    Dataset<Row> shared = doubled(spark.table(table));
    Dataset<Row> odd = total(shared.where("p = 1"));
    try (CacheScope scope = open(shared, odd, odd, odd, odd)) {
      assertThat(value(odd.select("*"))).isEqualTo(50);
      spark.range(100, 101).write().mode("append").parquet(path() + "/p=0");
      assertThat(value(odd.select("*"))).isEqualTo(50);
      assertThat(scope.report().hits()).isEqualTo(2);
      assertThat(value(total(shared.where("p = 0")))).isEqualTo(240);
      spark.sql("INSERT INTO " + table + " VALUES (100, 1)");
      assertThat(value(odd.select("*"))).isEqualTo(250);
      assertThat(scope.decision().reason()).contains("changed");
    } finally {
      spark.sql("DROP TABLE " + table);
    }
  }

  @Test
  void aRefreshedViewGivesItsNewRows() {
    append(0, 10);
    Dataset<Row> shared = read().where("id > 4");
    shared.createOrReplaceTempView(table);
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      assertThat(value(total(spark.table(table)))).isEqualTo(70);
      append(10, 11);
      spark.sql("REFRESH TABLE " + table);
      assertThat(value(total(spark.table(table)))).isEqualTo(90);
      assertThat(scope.report().hits()).isEqualTo(2);
    } finally {
      spark.catalog().dropTempView(table);
    }
  }

  @Test
  void aFileThatIsRewrittenOrRemovedIsNotHidden() throws IOException {
    Path file = Files.writeString(folder.resolve("ids.csv"), "1\n2\n");
    Files.setLastModifiedTime(file, FileTime.fromMillis(0));
    Dataset<Row> shared = doubled(spark.read().schema("id long").csv(file.toString()));
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      assertThat(value(total(shared))).isEqualTo(6);
      assertThat(scope.report().hits()).isEqualTo(1);
      Files.writeString(file, "3\n4\n");
      assertThat(value(total(shared))).isEqualTo(14);
      Files.delete(file);
      assertThatThrownBy(() -> value(total(shared))).hasStackTraceContaining("does not exist");
    }
  }

  @Test
  void aCheckpointCanBeStored() {
    try (Checkpoint<Long> snapshot = Tuned.checkpoint(spark.range(10), folder.toString())) {
      Dataset<Row> shared = doubled(snapshot.dataset());
      try (CacheScope scope = Tuned.cache(shared).uses(2).open()) {
        assertThat(List.of(value(total(shared)), value(total(shared)))).containsOnly(90L);
        assertThat(scope.report().hits()).isEqualTo(2);
      }
    }
  }

  private void append(long from, long until) {
    spark.range(from, until).write().mode("append").parquet(path());
  }

  private Dataset<Row> read() {
    return doubled(spark.read().parquet(path()));
  }

  private static Dataset<Row> doubled(Dataset<?> ids) {
    return ids.withColumn("twice", counted("id"));
  }

  private String path() {
    return folder + "/ids";
  }
}
