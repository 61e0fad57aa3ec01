package dev.tuned.internal.join;

import dev.tuned.internal.compat.Members;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Keys;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;

/** Spark's run-time Bloom filter, which its optimizer adds only beside a selective filter. */
public final class BloomFilters {
  /** Spark caps a filter at this many items. */
  public static final long MOST_ITEMS = 4_000_000;

  /** The least size of a scan that Spark filters. */
  public static final String APPLICATION_SIDE_THRESHOLD =
      "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold";

  /** The largest size of a side that Spark builds a filter from. */
  public static final String CREATION_SIDE_THRESHOLD =
      "spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold";

  private BloomFilters() {}

  /** Returns a test that the key may occur among the other rows, built within the same query. */
  public static Column mayOccur(Keys key, Dataset<Row> others, Keys otherKey, long expectedItems) {
    Expression filter =
        new BloomFilterAggregate(otherKey.hash(), Math.max(1000, expectedItems))
            .toAggregateExpression();
    Expression subquery =
        Members.create(ScalarSubquery.class, Plans.analyzed(others.select(Plans.column(filter))));
    return Plans.column(new BloomFilterMightContain(subquery, key.hash()));
  }
}
