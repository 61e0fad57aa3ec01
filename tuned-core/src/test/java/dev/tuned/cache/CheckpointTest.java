package dev.tuned.cache;

import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.LogicalRDD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointTest extends CacheFixture {
  @TempDir Path folder;

  @Test
  void keepsTheCountFromBeforeAnAppend() {
    String table = "known_" + System.nanoTime();
    spark.range(40).write().option("path", folder + "/table").saveAsTable(table);
    Dataset<Row> missing = spark.range(100).join(spark.table(table), "id", "left_anti").cache();
    try (Checkpoint<Row> snapshot = Tuned.checkpoint(missing, folder + "/snapshots")) {
      snapshot.dataset().write().insertInto(table);
      assertThat(missing.count()).as("cache()").isZero();
      assertThat(snapshot.dataset().count()).isEqualTo(60);
    } finally {
      spark.sql("DROP TABLE " + table);
    }
  }

  @Test
  void computesOnceAndKeepsTypesNamesAndOrderButNoLineage() {
    Dataset<Row> original =
        costly()
            .repartitionByRange(3, col("id").desc())
            .sortWithinPartitions(col("id").desc())
            .selectExpr("twice AS `a b;`", "k", "k", "null AS nothing", "date'0001-01-01' AS day");
    List<Row> expected = original.select("*").collectAsList();
    try (Checkpoint<Row> snapshot = Tuned.checkpoint(original, folder + "/odd [name] 100%")) {
      CALLS.set(0);
      assertThat(snapshot.dataset().schema()).isEqualTo(original.schema());
      assertThat(snapshot.dataset().collectAsList()).isEqualTo(expected);
      assertThat(snapshot.dataset().queryExecution().analyzed().toString()).doesNotContain("Range");
      assertThat(CALLS).hasValue(0);
      assertThat(spark.sparkContext().getCheckpointDir().isEmpty()).isTrue();
    }
    try (Checkpoint<Row> once = Tuned.checkpoint(costly(), folder.toString());
        Checkpoint<Long> empty = Tuned.checkpoint(spark.range(0), folder.toUri().toString())) {
      assertThat(once.dataset().join(once.dataset(), "twice").count()).isEqualTo(100);
      assertThat(CALLS).hasValue(100);
      assertThat(empty.dataset().collectAsList()).isEmpty();
    }
  }

  @Test
  void removesItsOwnFilesAndNoOthers() throws IOException {
    Files.writeString(folder.resolve("notes.txt"), "kept");
    try (Checkpoint<Long> neighbour = Tuned.checkpoint(spark.range(5), folder.toString())) {
      Checkpoint<Long> closed = Tuned.checkpoint(spark.range(3), folder.toString());
      assertThat(folder.toFile().list()).hasSize(3);
      closed.close();
      assertThatIllegalStateException().isThrownBy(closed::dataset);
      assertThatThrownBy(
              () -> {
                try (Checkpoint<Long> failing =
                    Tuned.checkpoint(spark.range(3), folder.toString())) {
                  throw new IllegalStateException("rows: " + failing.dataset().count());
                }
              })
          .hasMessage("rows: 3");
      Dataset<Row> broken = spark.range(0, 1, 1, 1).selectExpr("raise_error(concat('row ', id))");
      assertThatThrownBy(() -> Tuned.checkpoint(broken, folder.toString()))
          .hasMessageContaining("row 0");
      assertThat(folder.toFile().list()).hasSize(2);
      assertThat(neighbour.dataset().collectAsList()).containsExactly(0L, 1L, 2L, 3L, 4L);
    }
    assertThat(folder.toFile().list()).containsExactly("notes.txt");
  }

  @Test
  void isSparksOwnOnceTunedIsSwitchedOff() {
    SparkSession session = spark.newSession();
    Dataset<Row> original = costly(session);
    session.conf().set("spark.tuned.enabled", false);
    try (Checkpoint<Row> snapshot = Tuned.checkpoint(original, folder.toString())) {
      LogicalRDD plan = (LogicalRDD) snapshot.dataset().queryExecution().analyzed();
      assertThat(plan.rdd().getCheckpointFile().get()).contains(folder.toString());
      assertThat(spark.sparkContext().getCheckpointDir().isEmpty()).isTrue();
      CALLS.set(0);
      assertThat(value(total(snapshot.dataset()))).isEqualTo(9900);
      assertThat(CALLS).hasValue(0);
    }
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void refusesBadInputBeforeAnyWork() throws IOException {
    String file = Files.createFile(folder.resolve("file")).toString();
    assertThatIllegalArgumentException().isThrownBy(() -> Tuned.checkpoint(costly(), " "));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.checkpoint(spark.readStream().format("rate").load(), file))
        .withMessageContaining("foreachBatch");
    assertThatThrownBy(() -> Tuned.checkpoint(costly(), file))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(file);
    assertThat(CALLS).hasValue(0);
  }
}
