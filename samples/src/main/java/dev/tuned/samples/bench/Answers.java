package dev.tuned.samples.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.hash;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.samples.bench.Suite.Answer;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Ways to boil a result down to text that arms can compare. */
final class Answers {
  private Answers() {}

  /** The answer of rows that a run has collected, in any order. */
  static Answer of(List<Row> rows) {
    return () ->
        rows.size() + ":" + rows.stream().mapToLong(row -> row.mkString("|").hashCode()).sum();
  }

  /** The answer of a stored result, which is read after the clock has stopped. */
  static Answer of(Supplier<Dataset<Row>> stored) {
    return () -> checksum(stored.get());
  }

  /** Reads every column of every row, and returns their count and the sum of their hashes. */
  static String checksum(Dataset<Row> rows) {
    return rows.agg(count(lit(1)), sum(hash(col("*")).cast("long"))).first().mkString(":");
  }
}
