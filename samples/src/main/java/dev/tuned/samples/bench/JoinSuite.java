package dev.tuned.samples.bench;

import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.not;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Skewed joins of 40 million facts with a dimension of 4 million, too large to broadcast. */
final class JoinSuite implements Suite {
  private static final String[] KEY = {"k"};
  private static final String UNIFORM = "pmod(xxhash64(id, 1), 1000000) / 1e6";

  private interface Joiner {
    Dataset<Row> join(Dataset<Row> facts, Dataset<Row> dimension, String type);
  }

  /** A join and what follows it. Its result is read to the last column. */
  private record Job(
      Function<SparkSession, Dataset<Row>> facts,
      Function<SparkSession, Dataset<Row>> dimension,
      String type,
      UnaryOperator<Dataset<Row>> then) {

    Arm arm(String name, Engine engine, Joiner joiner) {
      return new Arm(
          name,
          engine,
          spark -> {
            Dataset<Row> joined = joiner.join(facts.apply(spark), dimension.apply(spark), type);
            String checksum = Answers.checksum(then.apply(joined));

            return () -> checksum;
          });
    }

    Case against(String name, Arm... others) {
      List<Arm> arms = new ArrayList<>();
      arms.add(arm("plain", Engine.PLAIN, JoinSuite::plain));
      arms.add(arm("saltedJoin", Engine.PLAIN, JoinSuite::tuned).withHelpers());
      arms.add(arm("plain code, Tuned.session()", Engine.TUNED, JoinSuite::plain));
      arms.addAll(List.of(others));
      return new Case(name, arms);
    }

    Arm tunedIn(Engine engine) {
      return arm("saltedJoin, " + engine.label(), engine, JoinSuite::tuned);
    }

    Arm textbook() {
      return arm("textbook salting", Engine.PLAIN, JoinSuite::textbook);
    }
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long facts = (long) (40e6 * scale);
    long keys = facts / 10;
    String any = "pmod(xxhash64(id), " + keys + ")";
    long both = (long) (20_000 * Math.sqrt(scale));
    Map.of(
            "hot", "if(" + UNIFORM + " < 0.8, pmod(hash(id), 3) * 1000, " + any + ")",
            "nulls", "if(" + UNIFORM + " < 0.8, null, " + any + ")",
            "even", any,
            // Zipf's law with exponent 1.2, by inverting its distribution.
            "tail",
                "'user-' || least("
                    + (keys - 1)
                    + ", floor(pow(1 - "
                    + UNIFORM
                    + " * (1 - pow("
                    + keys
                    + ", -0.2)), -5)))")
        .forEach((name, key) -> write(facts(spark, facts, key), data, name));
    write(dimension(spark, keys, "id"), data, "dimension");
    write(dimension(spark, keys, "'user-' || id"), data, "users");
    String sometimesZero = "if(id % " + keys / both + " = 0, 0, id)";
    write(facts(spark, keys, sometimesZero), data, "both-left");
    write(dimension(spark, keys, sometimesZero), data, "both-right");
  }

  private static Dataset<Row> facts(SparkSession spark, long rows, String key) {
    return spark
        .range(0, rows, 1, 8)
        .selectExpr(
            "id",
            key + " AS k",
            "pmod(xxhash64(id, 2), 100000) AS amount",
            "'note-' || pmod(xxhash64(id, 3), 1000000) AS note");
  }

  private static Dataset<Row> dimension(SparkSession spark, long rows, String key) {
    return spark
        .range(0, rows, 1, 2)
        .selectExpr(
            key + " AS k", "'name-' || xxhash64(id) AS name", "pmod(hash(id), 25) AS region");
  }

  private static void write(Dataset<Row> rows, Path data, String name) {
    rows.write().parquet(data.resolve(name).toString());
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Function<String, Function<SparkSession, Dataset<Row>>> table =
        name -> spark -> spark.read().parquet(data.resolve(name).toString());
    var dimension = table.apply("dimension");
    var hotFacts = table.apply("hot");
    Job hot = new Job(hotFacts, dimension, "inner", rows -> rows);
    Job nulls = new Job(table.apply("nulls"), dimension, "left", rows -> rows);
    Job tail = new Job(table.apply("tail"), table.apply("users"), "inner", rows -> rows);
    Map<String, String> handTuned =
        Map.of(
            "spark.sql.adaptive.forceOptimizeSkewedJoin", "true",
            "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "32m",
            "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "64m");
    return List.of(
        hot.against(
            "three keys have 80%",
            hot.tunedIn(Engine.TUNED),
            hot.tunedIn(Engine.NATIVE),
            hot.textbook(),
            hot.arm("AQE tuned by hand", Engine.PLAIN, JoinSuite::plain).with(handTuned),
            hot.arm("hot keys broadcast by hand", Engine.PLAIN, JoinSuite::byHand)),
        nulls.against("80% null keys, left join", nulls.tunedIn(Engine.TUNED), nulls.textbook()),
        tail.against("long tail of text keys", tail.tunedIn(Engine.TUNED)),
        new Job(table.apply("both-left"), table.apply("both-right"), "inner", rows -> rows)
            .against("hot on both sides"),
        new Job(
                hotFacts,
                dimension,
                "inner",
                rows -> rows.groupBy("k").agg(sum("amount"), sum("region"), count("note")))
            .against("then an aggregate by key"),
        new Job(
                hotFacts,
                hotFacts.andThen(rows -> rows.groupBy("k").count()),
                "inner",
                rows -> rows)
            .against("fed by an aggregate"),
        new Job(hotFacts, dimension, "full", rows -> rows).against("full outer"),
        new Job(table.apply("even"), dimension, "inner", rows -> rows).against("no skew"),
        topThree(hotFacts, "amount"));
  }

  private static Dataset<Row> plain(Dataset<Row> facts, Dataset<Row> dimension, String type) {
    return facts.join(dimension, KEY, type);
  }

  private static Dataset<Row> tuned(Dataset<Row> facts, Dataset<Row> dimension, String type) {
    return Tuned.saltedJoin(facts, dimension, KEY, type);
  }

  private static Dataset<Row> textbook(Dataset<Row> facts, Dataset<Row> dimension, String type) {
    return Style.Textbook.salted(facts, dimension, "k", type);
  }

  private static Dataset<Row> byHand(Dataset<Row> facts, Dataset<Row> dimension, String type) {
    List<Row> hottest = facts.groupBy("k").count().orderBy(col("count").desc()).takeAsList(3);
    Column isHot = col("k").isin(hottest.stream().map(row -> row.get(0)).toArray());
    return plain(facts.filter(isHot), broadcast(dimension.filter(isHot)), type)
        .union(plain(facts.filter(not(isHot)), dimension.filter(not(isHot)), type));
  }

  static Case topThree(Function<SparkSession, Dataset<Row>> facts, String value) {
    Column top = expr("slice(sort_array(collect_list(" + value + "), false), 1, 3)").as("top");
    Column merged = expr("slice(sort_array(flatten(collect_list(top)), false), 1, 3)");
    Function<SparkSession, Dataset<Row>> buckets =
        facts.andThen(rows -> rows.withColumn("k", expr("k % 10007")));
    return new Case(
        "top three for each key",
        List.of(
            checksummed("plain", buckets.andThen(rows -> rows.groupBy("k").agg(top))),
            checksummed(
                    "saltedAggregate",
                    buckets.andThen(
                        rows -> Tuned.saltedAggregate(rows).by("k").partial(top).merge(merged)))
                .withHelpers()));
  }

  private static Arm checksummed(String name, Function<SparkSession, Dataset<Row>> query) {
    return new Arm(name, Engine.PLAIN, query.andThen(Answers::checksum).andThen(sum -> () -> sum));
  }
}
