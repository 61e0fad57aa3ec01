package dev.tuned.join;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.join.JoinRequests;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * Plans a join around its skew. The result has the rows and columns of {@code Dataset.join}, and
 * the caller's column references resolve on it. Only {@link #plan} runs jobs.
 */
public final class JoinBuilder {
  private static final int MAX_NAMED_KEYS = 10_000;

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
        hotKeys.size() <= MAX_NAMED_KEYS,
        "%s hot keys are too many. Name at most %s, or let Tuned find them.",
        hotKeys.size(),
        MAX_NAMED_KEYS);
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
   * Measures, decides and logs the decision, for a query that reads every column. It may run a few
   * small jobs, but not the join.
   *
   * @throws IllegalArgumentException if a forced strategy cannot be right for the input, or a named
   *     hot key does not fit the key's type
   * @throws IllegalStateException if {@code on} was not called
   */
  public JoinPlan plan() {
    Dataset<Row> plain = plain();
    return Decisions.announce(
        Obstacles.in(plain)
            .map(obstacle -> new JoinPlan(JoinStrategy.PLAIN, 0, obstacle, plain))
            .orElseGet(
                () ->
                    new JoinRequests(left, right, plain)
                        .now(Optional.ofNullable(forced), hotKeys)));
  }

  /**
   * Returns the join and runs no job. Tuned decides when a query is planned, from the columns and
   * rows that this query uses. With {@link #hotKeys} or {@link #strategy}, this is {@code
   * plan().dataset()}.
   *
   * @throws IllegalStateException if {@code on} was not called
   */
  public Dataset<Row> dataset() {
    Dataset<Row> plain = plain();
    return forced != null || !hotKeys.isEmpty() || Obstacles.in(plain).isPresent()
        ? plan().dataset()
        : new JoinRequests(left, right, plain).later();
  }

  private Dataset<Row> plain() {
    if (plainJoin == null) {
      throw new IllegalStateException("The join has no condition. Call on(..) first.");
    }
    return plainJoin.apply(type);
  }
}
