package dev.tuned.delta.generated;

import static dev.tuned.delta.generated.Step.Order.LOSES;

import java.util.List;
import java.util.function.Supplier;

/** Makes up SQL of the shapes that the optimizer's rewrites look for, over a table {@code t}. */
record Rewritable(Dice dice) {
  static final int SHAPES = 10;

  /** Consecutive seeds take the shapes in turn, so that even a short run has each. */
  Step step(long seed) {
    List<Supplier<String>> shapes =
        List.of(
            () -> aggregate(dice.pick("b.text", "a.k, b.n", "a.text, b.id % 2"), join(equality())),
            () ->
                aggregate(dice.pick("ROLLUP(a.k, b.text)", "CUBE(a.n, a.text)"), join(equality())),
            () -> "SELECT * FROM " + join(range()),
            () -> "SELECT * FROM " + join(equality() + " OR " + equality()),
            () -> "SELECT * FROM " + join(equality()) + further("c") + further("d"),
            this::notIn,
            this::existence,
            this::repeatedScans,
            this::totals,
            () ->
                aggregate(
                    "a.k",
                    "(%s UNION ALL %s) a JOIN t b ON %s".formatted(rows(), rows(), equality())));
    return Step.sql(LOSES, shapes.get(Math.floorMod(seed, SHAPES)).get());
  }

  private String aggregate(String keys, String from) {
    String shown = keys.replaceAll("^[A-Z]+\\((.*)\\)$", "$1");
    return "SELECT %s, %s, %s FROM %s GROUP BY %s".formatted(shown, call(), call(), from, keys);
  }

  private String call() {
    String value =
        dice.pick(
            "a.n",
            "a.id",
            "a.amount",
            "b.n",
            "b.amount",
            "coalesce(a.n, 7)",
            "if(b.n > 0, a.amount, 1)",
            "a.n * b.id",
            "1");
    String function =
        dice.pick("sum(", "sum(", "count(", "avg(", "min(", "max(", "count(DISTINCT ");
    return function
        + value
        + ")"
        + (dice.oneIn(4) ? " FILTER (WHERE " + dice.pick("a.", "b.") + filter() + ")" : "");
  }

  private String join(String condition) {
    String type = dice.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL");
    String other = dice.pick("", "", " AND a.n <> b.n", " AND b.n <> 0 AND a.id / b.n > 3");
    return "t a %s JOIN (%s) b ON (%s)%s".formatted(type, rows(), condition, other);
  }

  private String further(String name) {
    return " %s JOIN (%s) %s ON %s = %3$s.id"
        .formatted(
            dice.pick("INNER", "INNER", "LEFT", "SEMI", "ANTI"),
            rows(),
            name,
            dice.pick("a.k", "a.n", "b.n"));
  }

  private String equality() {
    return dice.pick(
        "a.k = b.k", "a.k = b.id", "a.n <=> b.k", "a.text = b.text", "a.id = b.id AND a.k = b.k");
  }

  private String range() {
    return dice.pick(
        "a.k BETWEEN b.n AND b.k",
        "a.n <= b.k AND b.n < a.k",
        "b.amount >= a.n AND (a.amount IS NULL OR b.amount < a.amount)",
        "a.id > b.id AND a.id <= b.id + b.n");
  }

  private String filter() {
    return dice.pick("k = 0", "n > 0", "id < 9", "id < 0", "text <> '1'", "amount IS NULL");
  }

  private String rows() {
    return "SELECT * FROM t WHERE " + filter();
  }

  private String notIn() {
    return "SELECT * FROM t WHERE (k, n, text) NOT IN (SELECT %s FROM t WHERE %s)"
        .formatted(dice.pick("k, n, text", "n, k, text"), filter());
  }

  private String existence() {
    return "SELECT * FROM t a WHERE %s EXISTS (SELECT 1 FROM t b WHERE %s AND a.%s %s b.%3$s)"
        .formatted(
            dice.pick("", "NOT", "id < 5 OR"),
            equality(),
            dice.pick("n", "amount"),
            dice.pick("<>", "<", ">="));
  }

  private String totals() {
    Supplier<String> total =
        () ->
            "%s(%s) OVER (%s)"
                .formatted(
                    dice.pick("sum", "count", "avg", "min", "max"),
                    dice.pick("n", "id", "amount"),
                    dice.pick("", "PARTITION BY k", "PARTITION BY text, n", "PARTITION BY id"));
    return "SELECT * FROM (SELECT *, %s x, %s y FROM t) WHERE %s"
        .formatted(total.get(), total.get(), dice.pick("true", "x > n", "y <> 0 AND id / y > 0"));
  }

  private String repeatedScans() {
    String function = dice.pick("sum(amount)", "count(n)", "avg(n)", "count(DISTINCT n)");
    Supplier<String> part = () -> function + " FROM t WHERE " + filter();
    return dice.pick(
            "SELECT (SELECT %s) x, (SELECT %s) y",
            "SELECT * FROM (SELECT %s), (SELECT %s)",
            "SELECT k, %s GROUP BY k UNION ALL SELECT k, %s GROUP BY k")
        .formatted(part.get(), part.get());
  }
}
