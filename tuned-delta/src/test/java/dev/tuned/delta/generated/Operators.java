package dev.tuned.delta.generated;

import static dev.tuned.delta.generated.Step.Order.KEEPS;
import static dev.tuned.delta.generated.Step.Order.LOSES;
import static dev.tuned.delta.generated.Step.Order.SORTS;
import static dev.tuned.delta.generated.Step.filter;
import static dev.tuned.delta.generated.Step.select;
import static dev.tuned.delta.generated.Step.sql;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/**
 * Makes up queries. Every shape in {@link #any} takes and gives the columns of {@link
 * Sources#SCHEMA}, so that they follow each other in any order. To cover a new rule, add the shape
 * that it rewrites there, or in {@link #ending} if it gives other columns.
 *
 * <p>No shape leaves its result to the plan: sorts are by every column, and no sum is of doubles.
 */
record Operators(Function<Dice, Query> sources, Dice dice) {
  static final Step COLUMNS = select("id", "k", "n", "text", "amount");

  /** The names of a join's right side. */
  static final Step RENAMED = select("id id2", "k k2", "n n2", "text text2", "amount amount2");

  private static final String IS_NUMBER = "text RLIKE '^[0-9]+$'";

  /** Returns a source with up to so many shapes on it. */
  Query query(int most) {
    return sources.apply(dice).then(steps(most));
  }

  Step steps(int most) {
    Step steps = Step.NONE;
    for (int left = dice.below(most + 1); left > 0; left--) {
      steps = steps.then(any());
    }
    return steps;
  }

  private Step any() {
    return oneOf(
        List.of(
            this::plainFilter,
            this::guarded,
            this::guarded,
            this::unguardedOrEmpty,
            this::join,
            this::join,
            this::joinBehindAJoin,
            this::aggregate,
            this::setOperation,
            this::subqueryOrWindow,
            this::sharedScan,
            this::sorted));
  }

  /** Returns a last step, which reads only some of the columns, or all as they are. */
  Step ending() {
    return oneOf(
        List.of(
            () -> Step.NONE,
            () -> select(dice.pick("id", "k", "n", "text", "amount")),
            () -> select("k", dice.pick("n", "amount * 2 twice")),
            () -> sql(LOSES, "SELECT count(*) FROM t"),
            () -> sql(LOSES, "SELECT sum(amount), avg(amount), count(DISTINCT k) FROM t"),
            () -> sql(LOSES, "SELECT k, sum(amount), avg(amount), sum(n) FROM t GROUP BY k"),
            () -> sql(LOSES, "SELECT k, text, sum(amount * n) FROM t GROUP BY ROLLUP(k, text)"),
            () ->
                sql(
                    LOSES,
                    "SELECT k, count(DISTINCT n), count(DISTINCT text), sum(id) FROM t GROUP BY k"),
            () -> sql(LOSES, "SELECT count(DISTINCT n), count(DISTINCT if(k = 0, n, null)) FROM t"),
            this::sorted));
  }

  private Step oneOf(List<Supplier<Step>> shapes) {
    return dice.pick(shapes).get();
  }

  private Step plainFilter() {
    return filter(
        dice.pick(
            "k = 0",
            "k IS NULL OR k > 1",
            "id % 2 = 0",
            "amount > 0",
            "text <> '1'",
            "n IN (0, 2)"));
  }

  /** Returns something that can fail, behind a guard that keeps the bad rows from it. */
  Step guarded() {
    Step guard = filter(dice.pick(IS_NUMBER, "text NOT LIKE 'n%'", "trim(text) <> 'n/a'"));
    return oneOf(
        List.of(
            () -> guard.then(canFail()),
            () -> guard.then(canFail()),
            () -> filter(IS_NUMBER + " AND int(text) > 1"),
            () -> filter("n <> 0 AND id / n > 3"),
            () -> withN("CASE WHEN " + IS_NUMBER + " THEN int(text) END"),
            () -> withN("if(n = 0, 0, int(id div n))")));
  }

  /** Returns a step that fails on the text {@code n/a}: by a cast under ANSI, or by a UDF. */
  Step canFail() {
    UDF1<String, Integer> parse = text -> text == null ? null : Integer.valueOf(text);
    return dice.oneIn(2)
        ? withN("int(text)")
        : new Step(
            ".withColumn(\"n\", parseInt(text))",
            KEEPS,
            rows -> rows.withColumn("n", udf(parse, DataTypes.IntegerType).apply(col("text"))));
  }

  private Step unguardedOrEmpty() {
    return oneOf(List.of(this::canFail, () -> withN("int(id div n)"), () -> filter("id < 0")));
  }

  private static Step withN(String value) {
    return select("id", "k", value + " n", "text", "amount");
  }

  private Step join() {
    Query right = query(dice.below(2)).then(RENAMED);
    String type = joinType();
    return joined(right, joinCondition(), type).then(afterJoin(type));
  }

  /** The first join keeps the rows whose text is a number, and the second casts it. */
  private Step joinBehindAJoin() {
    Query numbers = sources.apply(dice).then(filter(IS_NUMBER + " AND id < 4")).then(RENAMED);
    Query filtered = sources.apply(dice).then(filter("n <= 0")).then(RENAMED);
    return joined(numbers, "text = text2", "inner")
        .then(COLUMNS)
        .then(joined(filtered, "bigint(text) = id2", "inner"))
        .then(afterJoin("inner"));
  }

  static Step joined(Query right, String condition, String type) {
    return new Step(
        ".join(%s,\n    \"%s\", \"%s\")".formatted(right.nested(), condition, type),
        LOSES,
        rows -> rows.join(right.in(rows.sparkSession()), expr(condition), type));
  }

  String joinType() {
    return dice.pick("inner", "inner", "left", "left", "right", "full", "semi", "anti");
  }

  String joinCondition() {
    return dice.pick(
        "k = k2",
        "k = k2",
        "k <=> k2",
        "id = id2",
        "k = k2 AND text = text2",
        "k = k2 AND n < n2",
        "k = k2 OR n = n2",
        "id BETWEEN k2 AND id2",
        "k = k2 AND n2 <> 0 AND id / n2 > 3",
        IS_NUMBER + " AND int(text) = k2");
  }

  /** Brings a join's columns back to those of a source, with some from each side. */
  Step afterJoin(String type) {
    return type.equals("semi") || type.equals("anti")
        ? Step.NONE
        : select("id", "coalesce(k, k2) k", dice.pick("n", "n2 n"), "text", "amount2 amount");
  }

  private Step aggregate() {
    return sql(
        LOSES,
        dice.pick(
            "SELECT DISTINCT * FROM t",
            "SELECT max(id) id, k, int(count(n)) n, max(text) text,"
                + " try_cast(avg(amount) AS DECIMAL(12, 2)) amount FROM t GROUP BY k",
            "SELECT count(*) id, k, min(n) n, text,"
                + " try_cast(sum(amount) AS DECIMAL(12, 2)) amount FROM t GROUP BY k, text"));
  }

  private Step setOperation() {
    String operation = dice.pick("UNION ALL", "UNION", "EXCEPT ALL", "INTERSECT");
    return sql(LOSES, "SELECT * FROM t " + operation + " SELECT * FROM t WHERE k = 0");
  }

  private Step subqueryOrWindow() {
    return sql(
        LOSES,
        dice.pick(
            "SELECT * FROM t WHERE k IN (SELECT n FROM t WHERE id < 9)",
            "SELECT * FROM t WHERE k NOT IN (SELECT n FROM t WHERE id < 3)",
            "SELECT * FROM t WHERE (k, n) NOT IN (SELECT n, k FROM t WHERE id < 7)",
            "SELECT * FROM t a WHERE EXISTS (SELECT 1 FROM t WHERE k = a.k AND n <> a.n)",
            "SELECT a.* FROM t a JOIN t b ON a.id = b.id LEFT JOIN t c ON a.k = c.id JOIN t d ON a.n = d.id",
            "SELECT * FROM t WHERE amount < (SELECT avg(amount) FROM t)",
            "SELECT id, k, int(count(n) OVER (PARTITION BY k)) n, text, amount FROM t"));
  }

  private Step sharedScan() {
    return sql(
        LOSES,
        dice.pick(
            "SELECT * FROM t WHERE n BETWEEN (SELECT min(n) FROM t WHERE k = 1)"
                + " AND (SELECT count(*) FROM t WHERE id < 2)",
            "SELECT DISTINCT * FROM (SELECT * FROM t WHERE k = 0 UNION ALL SELECT * FROM t WHERE n > 0)"));
  }

  /** Returns a sort, and then up to two steps through which plain Spark keeps its order. */
  Step sorted() {
    String by = dice.pick("amount DESC, id, k, n, text", "text NULLS LAST, k, n, amount, id");
    String all = dice.pick("SELECT * FROM t", "WITH u AS (TABLE t) SELECT * FROM u");
    Step steps = sql(SORTS, all + " ORDER BY " + by);
    if (dice.oneIn(3)) {
      int count = dice.pick(List.of(1, 10, 30));
      steps = steps.then(new Step(".limit(" + count + ")", KEEPS, rows -> rows.limit(count)));
    }
    for (int left = dice.below(3); left > 0; left--) {
      steps = steps.then(keepingOrder());
    }
    return steps;
  }

  private Step keepingOrder() {
    MapFunction<Row, Row> same = row -> row;
    return oneOf(
        List.of(
            this::plainFilter,
            () -> new Step(".coalesce(1)", KEEPS, rows -> rows.coalesce(1)),
            () -> new Step(".map(row -> row)", KEEPS, rows -> rows.map(same, rows.encoder())),
            () -> sql(KEEPS, "WITH u AS (SELECT * FROM t) SELECT * FROM u")));
  }
}
