package dev.tuned.join;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.join.Both;
import dev.tuned.internal.join.DirectedPlanner;
import dev.tuned.internal.join.JoinPlanner;
import dev.tuned.internal.join.JoinRewrite;
import dev.tuned.internal.join.JoinSurvey;
import dev.tuned.internal.join.JoinSurvey.Search;
import dev.tuned.internal.join.JoinType;
import dev.tuned.internal.join.Routes;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinInput;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * Plans a join around its skew. The result has the rows and columns of {@code Dataset.join}, and
 * the caller's column references resolve on it. Only {@link #plan} runs jobs.
 */
public final class JoinBuilder {
  private static final int MOST_NAMED_KEYS = 10_000;

  private final Dataset<?> left;
  private final Dataset<?> right;
  private @Nullable Function<String, Dataset<Row>> plainJoin;
  private String type = "inner";
  private List<@Nullable Object> hotKeys = List.of();
  private @Nullable JoinStrategy forced;

  private JoinBuilder(Dataset<?> left, Dataset<?> right) {
    this.left = Objects.requireNonNull(left, "left");
    this.right = Objects.requireNonNull(right, "right");
  }

  /** Starts a builder. {@code Tuned.join(left, right)} is the usual way here. */
  public static JoinBuilder of(Dataset<?> left, Dataset<?> right) {
    return new JoinBuilder(left, right);
  }

  /** Joins on columns that both sides have, and keeps one copy of each, as SQL's USING does. */
  public JoinBuilder on(String... usingColumns) {
    String[] columns = usingColumns.clone();
    plainJoin = how -> left.join(right, columns, how);
    return this;
  }

  /** Joins on a condition. One that holds no equality between the sides gives the plain join. */
  public JoinBuilder on(Column condition) {
    Objects.requireNonNull(condition, "condition");
    plainJoin = how -> left.join(right, condition, how);
    return this;
  }

  /**
   * Sets the join type, in any of Spark's spellings. The default is {@code inner}.
   *
   * @throws IllegalArgumentException if there is no such type
   */
  public JoinBuilder type(String joinType) {
    type = joinType.strip().replaceAll("[\\s-]+", "_");
    checkArgument(
        type.replace("_", "")
            .matches("(?i)inner|cross|outer|(left|right|full)(outer)?|(left)?(semi|anti)"),
        "There is no join type '%s'. Use inner, left, right, full, semi, anti or cross.",
        joinType);
    return this;
  }

  /**
   * Names the hot keys, and so skips the search for them. For a key of several columns, give each
   * as a {@code Row} or a {@code List}. A null stands for the null keys.
   *
   * @throws IllegalArgumentException if there are more than 10,000
   */
  public JoinBuilder hotKeys(@Nullable Object @Nullable ... keys) {
    hotKeys = keys == null ? Collections.singletonList(null) : Arrays.asList(keys.clone());
    checkArgument(
        hotKeys.size() <= MOST_NAMED_KEYS,
        "%s hot keys are too many. Name at most %s, or let Tuned find them.",
        hotKeys.size(),
        MOST_NAMED_KEYS);
    return this;
  }

  /**
   * Forces a strategy. {@code ISOLATE} and {@code SALT} then treat the most frequent key as hot
   * whatever its size, and read the first rows of a side that cannot be sampled cheaply.
   */
  public JoinBuilder strategy(JoinStrategy strategy) {
    forced = Objects.requireNonNull(strategy, "strategy");
    return this;
  }

  /**
   * Measures, decides and logs the decision. It may run a few small jobs, but not the join.
   *
   * @throws IllegalArgumentException if a forced strategy cannot be right for the input, or a named
   *     hot key does not fit the key's type
   * @throws IllegalStateException if {@code on} was not called
   */
  public JoinPlan plan() {
    if (plainJoin == null) {
      throw new IllegalStateException("The join has no condition. Call on(..) before plan().");
    }
    Dataset<Row> plain = plainJoin.apply(type);
    Optional<String> obstacle = Obstacles.in(plain);
    return Decisions.announce(
        obstacle.isPresent()
            ? asItIs(plain, obstacle.get())
            : EquiJoin.of(plain)
                .map(join -> plan(plain, join))
                .orElseGet(
                    () ->
                        asItIs(
                            plain,
                            "the condition has no deterministic equality between the sides")));
  }

  private JoinPlan plan(Dataset<Row> plain, EquiJoin join) {
    Both<JoinInput> inputs = new Both<>(join.left(), join.right());
    if (isForcedToReadTwice(join) && onlyTheKeyStandsInTheWay(inputs)) {
      return asItIs(plain, "the key can fail to compute, so the sides cannot be split by it");
    }
    Routes routes = routes(join, inputs);
    return new JoinPlan(
        forced == null ? routes.strategy() : forced,
        routes.hotKeys(),
        routes.reason(),
        routes.strategy() == JoinStrategy.PLAIN ? plain : JoinRewrite.apply(join, inputs, routes));
  }

  private boolean isForcedToReadTwice(EquiJoin join) {
    return forced == JoinStrategy.ISOLATE
        || (forced != null && JoinType.ofSql(join.type()) == JoinType.FULL_OUTER);
  }

  /** Where a side might change, the planner refuses the strategy and names the remedy. */
  private static boolean onlyTheKeyStandsInTheWay(Both<JoinInput> inputs) {
    List<JoinInput> sides = List.of(inputs.left(), inputs.right());
    return sides.stream().anyMatch(JoinInput::keyCanFail)
        && sides.stream().allMatch(JoinInput::isRepeatable);
  }

  private Routes routes(EquiJoin join, Both<JoinInput> inputs) {
    if (forced == JoinStrategy.PLAIN) {
      return Routes.plain("the caller forced it");
    }
    JoinSurvey survey = new JoinSurvey(join, inputs);
    if (forced != null || !hotKeys.isEmpty()) {
      DirectedPlanner planner = directed(survey, inputs.left());
      return forced == null ? planner.plan() : planner.plan(forced);
    }
    if (inputs.left().isHinted() || inputs.right().isHinted()) {
      return Routes.plain("a side has a join hint");
    }
    if (inputs.left().isBucketed() || inputs.right().isBucketed()) {
      return Routes.plain("a side is bucketed by the key");
    }
    if (survey.isTiny()) {
      return Routes.plain("there are too few rows to matter");
    }
    return survey.isLookup()
        ? JoinPlanner.BROADCAST_BY_SPARK
        : JoinPlanner.plan(survey.facts(Search.IF_CHEAP), survey);
  }

  private DirectedPlanner directed(JoinSurvey survey, JoinInput input) {
    if (hotKeys.isEmpty() && forced != JoinStrategy.BROADCAST) {
      return DirectedPlanner.withMeasuredKeys(survey.facts(Search.ALWAYS), survey);
    }
    List<Optional<Long>> named =
        hotKeys.stream().map(key -> input.keys().fingerprintOf(left.sparkSession(), key)).toList();
    return DirectedPlanner.withKeys(
        survey.facts(Search.NONE),
        survey,
        named.stream().flatMap(Optional::stream).collect(Collectors.toSet()),
        named.contains(Optional.empty()));
  }

  private static JoinPlan asItIs(Dataset<Row> plain, String reason) {
    return new JoinPlan(JoinStrategy.PLAIN, 0, reason, plain);
  }
}
