package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Jobs;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;

/** How an existing table is laid out. */
public final class Tables {
  /** A table's partition columns, and its buckets if it has any. */
  public record Layout(List<String> partitionColumns, Optional<Buckets> buckets) {}

  /** How many buckets there are, and the columns that sort each, which may be none. */
  public record Buckets(int count, List<String> sortColumns) {}

  private Tables() {}

  /** Returns nothing if the table cannot be opened, or is not made of files. */
  public static Optional<Layout> layoutOf(SparkSession spark, Supplier<Dataset<?>> table) {
    return Jobs.measure(spark, "opening the table", () -> Plans.analyzed(table.get()))
        .map(Shapes::belowProjections)
        .flatMap(Plans::filesOf)
        .map(
            files ->
                new Layout(
                    List.of(files.partitionSchema().fieldNames()),
                    Scala.optional(files.bucketSpec()).map(Tables::buckets)));
  }

  private static Buckets buckets(BucketSpec spec) {
    return new Buckets(spec.numBuckets(), Getter.SORT_COLUMN_NAMES.of(spec));
  }
}
