package dev.tuned.delta.generated;

import static dev.tuned.delta.generated.Step.Order.KEEPS;
import static dev.tuned.delta.generated.Step.Order.LOSES;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.cache.Checkpoint;
import dev.tuned.join.JoinBuilder;
import dev.tuned.join.JoinStrategy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Makes up a job that goes through one of Tuned's helpers, or through the session alone. */
record Helpers(Operators operators, Dice dice, Path scratch) {
  private enum Reuse {
    WATCHED,
    COUNTED,
    NAMED
  }

  /** Consecutive seeds take the kinds in turn, so that even a short run has each. */
  Job job(long seed) {
    List<Supplier<Job>> kinds =
        List.of(
            this::sessionAlone,
            () -> join("hotKeys(..)", JoinBuilder::hotKeys),
            () -> cache(Reuse.NAMED),
            this::write,
            () -> join(JoinStrategy.ISOLATE),
            this::aggregate,
            this::sessionAlone,
            () -> cache(Reuse.WATCHED),
            () -> join(JoinStrategy.SALT),
            this::repartition,
            () -> dice.oneIn(2) ? join(JoinStrategy.BROADCAST) : join("", (join, keys) -> join),
            () -> cache(Reuse.COUNTED),
            this::checkpoint);
    return kinds.get(Math.floorMod(seed, kinds.size())).get();
  }

  private Job sessionAlone() {
    Query query = operators.query(2).then(operators.steps(2)).then(operators.ending());
    return Job.of(query, query);
  }

  private static Job around(Query input, Step plain, Step tuned, Step after) {
    return Job.of(input.then(plain).then(after), input.then(tuned).then(after));
  }

  private Job join(JoinStrategy forced) {
    return join("strategy(" + forced + ")", (join, keys) -> join.strategy(forced));
  }

  private Job join(String option, BiFunction<JoinBuilder, Object[], JoinBuilder> options) {
    Query right = operators.query(1).then(Operators.RENAMED);
    String condition = operators.joinCondition();
    Object[] hotKeys = {condition.contains("text = text2") ? List.of(0, "0") : 0, null};
    String type = operators.joinType();
    Step plain = Operators.joined(right, condition, type);
    Step tuned =
        new Step(
            plain.text() + " by Tuned.join " + option,
            LOSES,
            left -> {
              Dataset<Row> other = right.in(left.sparkSession());
              Supplier<JoinBuilder> join =
                  () -> Tuned.join(left, other).on(expr(condition)).type(type);
              if (option.isEmpty()) {
                return join.get().dataset();
              }
              try {
                return options.apply(join.get(), hotKeys).plan().dataset();
              } catch (IllegalArgumentException refused) {
                // As the manual says, a strategy that cannot be right for the input is refused.
                if (!String.valueOf(refused.getMessage()).contains("let Tuned choose")) {
                  throw refused;
                }
                return join.get().hotKeys(hotKeys).plan().dataset();
              }
            });
    return around(
        operators.query(1),
        plain,
        tuned,
        operators.afterJoin(type).then(operators.steps(1)).then(operators.ending()));
  }

  private Job aggregate() {
    // Only a group of 10,000 rows is hot.
    Step many =
        dice.oneIn(2) ? Step.select("*", "explode(sequence(1, 800)) copy") : operators.steps(1);
    String value = dice.pick("id", "n", "text", "amount");
    Column values = expr("array_sort(collect_set(" + value + ")) v");
    Column count = expr("count(*) c");
    Step plain = new Step("", LOSES, rows -> rows.groupBy("k").agg(values, count));
    Step tuned =
        new Step(
            ".saltedAggregate(k: collect_set(" + value + "), count(*))",
            LOSES,
            rows ->
                Tuned.saltedAggregate(rows)
                    .by("k")
                    .partial(values, count)
                    .merge(
                        expr("array_sort(array_distinct(flatten(collect_list(v)))) v"),
                        expr("sum(c) c")));
    return around(operators.query(1).then(many), plain, tuned, Step.NONE);
  }

  private Query maybeSorted() {
    return operators.query(2).then(dice.oneIn(2) ? operators.sorted() : Step.NONE);
  }

  private Job repartition() {
    String size = dice.pick("1KB", "128MB");
    boolean byKey = dice.oneIn(4);
    String[] by = byKey ? new String[] {"k"} : new String[0];
    Step plain = byKey ? new Step("", LOSES, rows -> rows.repartition(col("k"))) : Step.NONE;
    Step tuned =
        new Step(
            ".smartRepartition(%s%s)".formatted(size, byKey ? ", k" : ""),
            plain.order(),
            rows -> Tuned.repartition(rows).by(by).targetSize(size).plan().dataset());
    return around(maybeSorted(), plain, tuned, dice.oneIn(2) ? Step.NONE : operators.ending());
  }

  private Job write() {
    String format = dice.oneIn(5) ? "delta" : "parquet";
    String size = dice.pick("1KB", "128MB");
    String[] by = dice.oneIn(3) ? new String[] {"k"} : new String[0];
    String text = ".write(%s, %s, partitionBy %s), read back".formatted(format, size, List.of(by));
    Function<BiConsumer<Dataset<Row>, String>, Step> readBack =
        write ->
            new Step(
                text,
                by.length == 0 && format.equals("parquet") ? KEEPS : LOSES,
                rows -> {
                  String path = newFolder();
                  write.accept(rows, path);
                  return read(rows, format, path);
                });
    return around(
        maybeSorted(),
        readBack.apply((rows, path) -> rows.write().format(format).partitionBy(by).save(path)),
        readBack.apply(
            (rows, path) ->
                Tuned.write(rows).format(format).targetFileSize(size).partitionBy(by).save(path)),
        Step.NONE);
  }

  /** Reads Parquet in the order of its files' names, and of the rows in each. */
  private static Dataset<Row> read(Dataset<Row> written, String format, String path) {
    var reader = written.sparkSession().read().format(format);
    return format.equals("delta")
        ? reader.load(path)
        : reader
            .schema(written.schema())
            .load(path)
            .sort("_metadata.file_name", "_metadata.row_index");
  }

  private Job checkpoint() {
    Query input = maybeSorted();
    Step ending = operators.ending();
    Query plain = input.then(new Step("", KEEPS, Dataset::localCheckpoint)).then(ending);
    return new Job(
        input.then(new Step(".checkpoint()", KEEPS, rows -> rows)).then(ending).text(),
        spark -> List.of(plain.run(spark)),
        spark -> {
          List<Checkpoint<Row>> opened = new ArrayList<>();
          Step snapshot =
              new Step(
                  "",
                  KEEPS,
                  rows -> {
                    opened.add(Tuned.checkpoint(rows, newFolder()));
                    return opened.get(0).dataset();
                  });
          Outcome outcome = input.then(snapshot).then(ending).run(spark);
          opened.forEach(Checkpoint::close);
          return List.of(outcome);
        });
  }

  /** The oracle is the job with no cache at all. */
  private Job cache(Reuse reuse) {
    // In one job of three, only the consumers guard the shared Dataset's cast or UDF.
    boolean guardedLater = dice.oneIn(3);
    Query shared = operators.query(2).then(guardedLater ? operators.canFail() : Step.NONE);
    Supplier<Step> first =
        guardedLater
            ? () -> Step.filter(dice.pick("text <> 'n/a'", "text LIKE '_'"))
            : () -> operators.steps(1);
    List<Step> consumers =
        Stream.generate(() -> first.get().then(operators.ending())).limit(3).toList();
    return new Job(
        "shared = %s\ncacheIfReused, %s%s"
            .formatted(
                shared.text(),
                reuse,
                consumers.stream().map(step -> "\nshared" + step.text()).collect(joining())),
        spark -> consumers.stream().map(step -> shared.then(step).run(spark)).toList(),
        spark -> inScope(spark, shared, consumers, reuse));
  }

  private static List<Outcome> inScope(
      SparkSession spark, Query shared, List<Step> consumers, Reuse reuse) {
    Dataset<Row> rows = shared.in(spark);
    List<Dataset<Row>> built = consumers.stream().map(step -> step.code().apply(rows)).toList();
    CacheScope scope =
        switch (reuse) {
          case WATCHED -> Tuned.cacheIfReused(rows);
          case COUNTED -> Tuned.cache(rows).uses(built.size()).open();
          case NAMED -> Tuned.cacheIfReused(rows, built.toArray(Dataset<?>[]::new));
        };
    try (scope) {
      return IntStream.range(0, built.size())
          .mapToObj(at -> Outcome.of(shared.then(consumers.get(at)).sorted(), () -> built.get(at)))
          .toList();
    }
  }

  private String newFolder() {
    return scratch.resolve(UUID.randomUUID().toString()).toString();
  }
}
