package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Each call on 1,000 columns, where planning and sampling weigh the most. */
final class WideSuite implements Suite {
  private static final int COLUMNS = 1000;

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long rows = (long) (50_000 * scale);
    Stream<String> values =
        IntStream.range(1, COLUMNS)
            .mapToObj(
                n ->
                    (n % 10 == 0 ? "string(id %% %d)" : "int(id %% %d)").formatted(n + 1)
                        + " AS c"
                        + n);
    spark
        .range(0, rows, 1, 2)
        .selectExpr(
            Stream.concat(Stream.of("if(id % 5 = 0, id, 0) AS k"), values).toArray(String[]::new))
        .write()
        .parquet(data + "/facts");
    spark
        .range(20 * rows)
        .selectExpr("id AS k", "md5(string(id)) AS name")
        .write()
        .parquet(data + "/dimension");
    spark.read().parquet(data + "/facts").write().format("delta").save(data + "/unordered");
    CallsSuite.generateTable(spark, data, 20);
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    List<Case> cases = new ArrayList<>(writes(data, scratch));
    Function<SparkSession, Dataset<Row>> facts = spark -> spark.read().parquet(data + "/facts");
    cases.add(JoinSuite.topThree(facts, "c999"));
    cases.add(SizeSuite.weighed("estimateSize", facts.andThen(rows -> rows.filter("c2 = 0"))));
    cases.add(zOrder(data.resolve("unordered"), scratch.resolve("table")));
    cases.addAll(new CallsSuite().cases(data, scratch, scale));
    return cases;
  }

  private static Case zOrder(Path original, Path table) {
    BiFunction<String, Style, Arm> arm =
        (name, style) ->
            Arm.onCopy(
                name,
                original,
                table,
                spark -> {
                  style.zOrder(spark, table.toString(), "c9", "");
                  return Answers.of(
                      () ->
                          spark.read().format("delta").load(table.toString()).select("k", "c990"));
                });
    return new Case(
        "optimize",
        List.of(
            arm.apply("Delta's OPTIMIZE", new Style.Plain()),
            arm.apply("Tuned", new Style.WithTuned()).withHelpers()));
  }

  private static List<Case> writes(Path data, Path scratch) {
    String out = scratch.resolve("out").toString();
    UnaryOperator<Dataset<Row>> dimension =
        facts -> facts.sparkSession().read().parquet(data + "/dimension");
    BiFunction<String, Consumer<Dataset<Row>>, Arm> arm =
        (name, write) ->
            new Arm(
                name,
                Engine.PLAIN,
                spark -> Folders.delete(Path.of(out)),
                spark -> {
                  write.accept(spark.read().parquet(data + "/facts"));
                  return Answers.of(() -> spark.read().parquet(out).select("k", "c1", "c990"));
                });
    Arm copy = arm.apply("plain", facts -> facts.write().parquet(out));
    return List.of(
        new Case(
            "saltedJoin",
            List.of(
                arm.apply(
                    "plain", facts -> facts.join(dimension.apply(facts), "k").write().parquet(out)),
                arm.apply(
                        "Tuned",
                        facts ->
                            Tuned.saltedJoin(facts, dimension.apply(facts), "k")
                                .write()
                                .parquet(out))
                    .withHelpers())),
        new Case(
            "a copy",
            List.of(
                copy,
                arm.apply(
                        "smartRepartition",
                        facts -> Tuned.smartRepartition(facts).write().parquet(out))
                    .withHelpers(),
                arm.apply("Tuned.write", facts -> Tuned.write(facts).parquet(out)).withHelpers(),
                arm.apply("cacheIfReused", facts -> inCacheScope(facts, out)).withHelpers(),
                arm.apply("diagnose", facts -> diagnosed(facts, out)).withHelpers())));
  }

  @SuppressWarnings("try")
  private static void inCacheScope(Dataset<Row> facts, String out) {
    try (var scope = Tuned.cacheIfReused(facts, facts, facts.select("k"))) {
      facts.write().parquet(out);
    }
  }

  @SuppressWarnings("try")
  static void diagnosed(Dataset<Row> facts, String out) {
    try (var scope = Tuned.diagnose(facts.sparkSession())) {
      facts.write().parquet(out);
    }
  }
}
