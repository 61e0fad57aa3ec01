package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class EstimateTest {
  @Test
  void rowsThatADeletionVectorHidesAreCountedAfresh() {
    TestTable table =
        TestTable.empty()
            .write(TestTable.rows(0, 600, "0"), Map.of("delta.enableDeletionVectors", "true"));
    Dataset<Row> even = SPARK.read().format("delta").load(table.path()).filter("id % 2 = 0");

    table.sql("DELETE FROM %s WHERE id % 100 = 0");
    assertThat(Tuned.estimateSize(even).rows()).hasValue(294);
    table.sql("DELETE FROM %s WHERE id % 4 = 0");
    assertThat(Tuned.estimateSize(even).rows()).hasValue(150);
  }
}
