package dev.tuned.samples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import dev.tuned.samples.bench.Suite.Case;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** The 103 TPC-DS queries on Parquet. The arms differ in nothing but the session. */
class TpcdsSuite implements Suite {
  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);

  private String format() {
    return usesDelta() ? "delta" : "parquet";
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    for (String name : TpcdsTables.NAMES) {
      TpcdsTables.generate(spark, name, scale)
          .write()
          .format(format())
          .save(data.resolve(name).toString());
    }
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return IntStream.rangeClosed(1, 99)
        .boxed()
        .flatMap(
            number ->
                IN_TWO_PARTS.contains(number)
                    ? Stream.of("q" + number + "a", "q" + number + "b")
                    : Stream.of("q" + number))
        .map(name -> Queries.inEachEngine(name, text(name), data, format(), TpcdsTables.NAMES))
        .toList();
  }

  private static String text(String query) {
    try {
      return Resources.toString(Resources.getResource("tpcds/" + query + ".sql"), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
