package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Comet reads the files that Delta has picked, where they are plain Parquet. */
class NativeDeltaTest extends NativeFixture {
  private static final String NATIVE = "CometNativeScan";
  private static final String SPARKS = "FileScan parquet";
  private static final String ROWS =
      "SELECT id, 'n' || id % 5 name, named_struct('a', id, 'b', 'x') nested,"
          + " date_add(date'2024-01-01', int(id / 100)) day FROM range(0, 400, 1, 1)";

  private static String table(String name) {
    return "delta.`" + folder + "/" + name + "`";
  }

  /** Creates a table of four days, with a file for each. */
  private String create(String name, String properties) {
    plain.sql(
        "CREATE TABLE %s USING delta PARTITIONED BY (day) TBLPROPERTIES (%s) AS %s"
            .formatted(table(name), properties, ROWS));
    return table(name);
  }

  private void assertNative(String sql) {
    assertThat(assertSparksRows(sql)).contains(NATIVE).doesNotContain(SPARKS);
  }

  private void assertInSpark(String sql) {
    assertThat(assertSparksRows(sql)).doesNotContain(NATIVE);
  }

  @Test
  void partitionsAddedColumnsAndOldVersions() {
    String table = create("days", "delta.enableChangeDataFeed = true");
    plain.sql("ALTER TABLE " + table + " ADD COLUMNS (added int FIRST, nested.c date)");
    plain.sql("UPDATE " + table + " SET added = 1, day = null WHERE id < 50");

    assertNative("SELECT * FROM " + table);
    assertNative("SELECT * FROM " + table + " VERSION AS OF 0 WHERE day < '2024-01-03' AND id > 9");
    assertNative("SELECT day, count(*) FROM " + table + " GROUP BY day");
    assertSparksRows(
        "SELECT a.id FROM %s a JOIN (SELECT day FROM %1$s WHERE id = 399) b USING (day)"
            .formatted(table));
    assertSparksRows("SELECT id, input_file_name() FROM " + table);
    assertInSpark("SELECT id, _metadata.file_path FROM " + table);
    assertInSpark("SELECT id, _change_type FROM table_changes('" + table + "', 2)");
    spark.conf().set("spark.tuned.rules.excluded", "nativeDelta");
    assertInSpark("SELECT * FROM " + table);
  }

  @ParameterizedTest
  @ValueSource(strings = {"name", "id"})
  void renamedAndDroppedColumnsKeepTheirOwnValues(String mode) {
    String table = create("mapped_" + mode, "delta.columnMapping.mode = '" + mode + "'");
    plain.sql("ALTER TABLE " + table + " DROP COLUMN name");
    plain.sql("ALTER TABLE " + table + " RENAME COLUMN id TO name");
    plain.sql("ALTER TABLE " + table + " ADD COLUMN id long");

    assertNative("SELECT id, name, day FROM " + table + " WHERE name > 150 AND day > '2024-01-02'");
    assertSparksRows("SELECT nested, nested.a FROM " + table);
  }

  /** A table that was converted from Iceberg has such files. */
  @Test
  void aFileWithOtherNamesIsReadByItsFieldIds() throws IOException {
    String table = table("ids");
    plain.sql(
        "CREATE TABLE %s (a long, b long) USING delta TBLPROPERTIES (delta.columnMapping.mode = 'id')"
            .formatted(table));
    Function<Integer, Metadata> id =
        number -> new MetadataBuilder().putLong("parquet.field.id", number).build();
    plain
        .range(0, 3, 1, 1)
        .select(
            functions.expr("id + 10").as("a", id.apply(2)),
            functions.col("id").as("x", id.apply(1)))
        .write()
        .parquet(folder + "/ids/old");
    File file = folder.resolve("ids/old").toFile().listFiles((in, it) -> it.endsWith("parquet"))[0];
    Files.writeString(
        folder.resolve("ids/_delta_log/%020d.json".formatted(1)),
        """
        {"add":{"path":"old/%s","partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true}}
        """
            .formatted(file.getName(), file.length()));

    assertSparksRows("SELECT a, b FROM " + table + " WHERE b > 10");
  }

  @Test
  void onlyFilesWithDeletionVectorsStayInSpark() {
    String table = create("vectors", "delta.enableDeletionVectors = true");
    String query = "SELECT id, name FROM " + table;
    assertNative(query);

    plain.sql("DELETE FROM " + table + " WHERE id IN (7, 8)");

    assertThat(assertSparksRows(query)).contains(NATIVE, SPARKS);
    assertNative(query + " WHERE id > 100");
    assertInSpark(query + " WHERE id < 100");
    assertSparksRows(query + " WHERE id IN (SELECT id + 1 FROM " + table + " WHERE id < 20)");
    assertSparksRows("SELECT count(*), sum(nested.a) FROM " + table);
    assertSparksRows("SELECT count(*) FROM (" + query + " LIMIT 399)");
    set("spark.tuned.rules.forceApply", "true");
    assertSparksRows(query + " JOIN VALUES (7L), (9L), (399L) keys(id) USING (id)");

    spark.sql("CREATE TABLE late_keys USING orc AS SELECT 399L id");
    Dataset<Row> planned = spark.sql(query + " JOIN late_keys USING (id)");
    assertThat(planned.queryExecution().executedPlan().toString()).contains(NATIVE);
    spark.sql("INSERT INTO late_keys VALUES (7), (9), (200)");
    assertThat(planned.collectAsList()).map(row -> row.getLong(0)).containsOnly(9L, 200L, 399L);
  }

  @Test
  void rowIdsAndWidenedTypesStayInSpark() {
    String tracked = create("tracked", "delta.enableRowTracking = true");
    plain.sql("UPDATE " + tracked + " SET name = 'new' WHERE id = 1");
    assertSparksRows("SELECT id, name FROM " + tracked);
    assertInSpark("SELECT id, _metadata.row_id, _metadata.row_commit_version FROM " + tracked);

    String widened = create("widened", "delta.enableTypeWidening = true");
    plain.sql("ALTER TABLE " + widened + " ALTER COLUMN id TYPE decimal(25, 2)");
    assertInSpark("SELECT id FROM " + widened);
  }

  @Test
  void oldCalendarsAndInvalidTextStayInSpark() {
    plain.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY");
    plain.sql(
        ("CREATE TABLE %s USING delta TBLPROPERTIES (delta.columnMapping.mode = 'name')"
                + " AS SELECT 1 n, date'1000-01-01' d, string(X'FF') s")
            .formatted(table("odd")));

    assertInSpark("SELECT d FROM " + table("odd"));
    assertInSpark("SELECT hex(s) FROM " + table("odd"));
    assertNative("SELECT n FROM " + table("odd"));
  }

  @Test
  void aQueryKeepsItsVersionWhileAWriterCommits() {
    String table = create("busy", "delta.enableDeletionVectors = true");
    String sql = "SELECT count(*), sum(b.id) FROM %s a JOIN %1$s b USING (id)".formatted(table);
    List<Dataset<Row>> queries = List.of(plain.sql(sql), spark.sql(sql));
    queries.forEach(query -> query.queryExecution().optimizedPlan());

    plain.sql("DELETE FROM " + table + " WHERE id < 150");

    assertThat(queries.get(1).collectAsList()).isEqualTo(queries.get(0).collectAsList());
    assertThat(queries.get(1).queryExecution().executedPlan().toString()).contains(NATIVE);
    assertSparksRows(sql);
  }

  @Test
  void deltasCommandsAndStreamsKeepEveryRow() throws Exception {
    String source = create("source", "delta.appendOnly = true");
    String table = create("changed", "delta.enableDeletionVectors = true");

    spark.sql("DELETE FROM " + table + " WHERE id < 9");
    spark.sql(
        ("MERGE INTO %s t USING (SELECT * FROM %s WHERE id BETWEEN 5 AND 150) s ON t.id = s.id"
                + " WHEN MATCHED THEN UPDATE SET name = s.name || '!' WHEN NOT MATCHED THEN INSERT *")
            .formatted(table, source));
    spark
        .readStream()
        .format("delta")
        .load(folder + "/changed")
        .writeStream()
        .format("memory")
        .queryName("streamed")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();

    String expected =
        "SELECT id, if(id BETWEEN 9 AND 150, name || '!', name), nested, day FROM %s WHERE id >= 5";
    assertThat(Outcome.of(spark, "SELECT * FROM streamed").sortedRows())
        .hasSize(395)
        .isEqualTo(Outcome.of(plain, expected.formatted(source)).sortedRows());
  }
}
