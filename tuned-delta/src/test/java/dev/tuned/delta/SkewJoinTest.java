package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.internal.runtime.Decisions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.junit.jupiter.api.Test;

class SkewJoinTest {
  @Test
  @SuppressWarnings("try")
  void aTableIsReadTwiceOnlyWhereDeltaPinsItsVersion() throws NoSuchTableException {
    TestTable table = TestTable.empty().write(TestTable.rows(0, 20, "0"), Map.of());
    Dataset<Row> joined =
        Tuned.join(SPARK.read().format("delta").load(table.path()), SPARK.range(5))
            .on("id")
            .hotKeys(0)
            .dataset();
    List<String> changes = new ArrayList<>();

    try (var listening = Decisions.listen(decision -> changes.add(decision.summary()))) {
      joined.writeTo("delta.`" + table.path() + "`").append();
      assertThat(changes).isEmpty();

      joined.write().format("noop").mode("append").save();
      assertThat(changes).singleElement().asString().contains("PLAIN", "read twice");
    }
  }
}
