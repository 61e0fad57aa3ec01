package dev.tuned.internal.join.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Keys;
import dev.tuned.testing.TestSpark;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.junit.jupiter.api.Test;

/** Spark plans the filter's subquery as it stands, without the last rules of its optimizer. */
class BloomFiltersTest {
  private final SparkSession spark = TestSpark.session();

  private String planOfFilterOver(Dataset<Row> rows) {
    Keys key = Keys.grouping(rows, List.of(rows.col("k")));
    var filter = (BloomFilterMightContain) BloomFilters.mayOccur(key, Plans.analyzed(rows), key, 1);
    var subquery = (SubqueryExpression) filter.bloomFilterExpression();
    return spark.sessionState().planner().plan(subquery.plan()).next().toString();
  }

  @Test
  void aJoinInItMatchesNegativeZeroWithZero() {
    Dataset<Row> left = spark.range(9).selectExpr("id AS k", "double(id) AS a");
    Dataset<Row> right = spark.range(9).selectExpr("-double(id) AS b");

    assertThat(planOfFilterOver(left.join(right, left.col("a").equalTo(right.col("b")))))
        .contains("normalizenanandzero");
  }

  @Test
  void severalDistinctCountsInItCanBePlanned() {
    Dataset<Row> counts =
        spark.sql(
            "SELECT id % 2 AS k, count(DISTINCT id % 3) AS a, count(DISTINCT id % 5) AS b"
                + " FROM range(9) GROUP BY 1");

    assertThat(planOfFilterOver(counts.filter("a < b"))).contains("Expand");
  }
}
