package dev.tuned.samples.bench;

import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** An RDD shuffle of records, under Java's serializer and under the template's. */
final class KryoSuite implements Suite {
  private static final long ORDERS_AT_SCALE_ONE = 2_000_000;
  private static final int PARTITIONS = 8;
  private static final Pattern GIFT = Pattern.compile("gift", Pattern.CASE_INSENSITIVE);

  private record Order(
      long id, String customer, BigDecimal price, LocalDate day, List<String> tags, Object extra)
      implements Serializable {}

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    // The tasks make the records, so that little but the shuffle is timed.
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    long orders = Math.round(ORDERS_AT_SCALE_ONE * scale);
    return List.of(
        shuffle("ordinary records", orders, "none"),
        shuffle("records that only Java carries", orders, GIFT));
  }

  private static Case shuffle(String name, long orders, Serializable extra) {
    Function<SparkSession, Answer> run =
        spark -> {
          long checksum =
              spark
                  .range(0, orders, 1, PARTITIONS)
                  .javaRDD()
                  .mapToPair(id -> new Tuple2<>(id, order(id, extra)))
                  .repartition(PARTITIONS)
                  .map(pair -> pair._1() + pair._2().price().hashCode() + pair._2().tags().size())
                  .fold(0L, Long::sum);
          return () -> Long.toString(checksum);
        };
    return new Case(
        name,
        List.of(
            new Arm("Java's serializer", Engine.PLAIN, run),
            new Arm("Tuned.session()", Engine.TUNED, run)));
  }

  private static Order order(long id, Object extra) {
    return new Order(
        id,
        "customer " + id % 50_000,
        BigDecimal.valueOf(id % 100_000, 2),
        LocalDate.ofEpochDay(19_000 + id % 1_000),
        List.of("web", "region " + id % 20),
        extra);
  }
}
