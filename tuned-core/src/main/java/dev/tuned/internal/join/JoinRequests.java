package dev.tuned.internal.join;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.OwnQueries;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.join.JoinPlan;
import dev.tuned.join.JoinStrategy;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.jspecify.annotations.Nullable;

/** Turns a call of {@code saltedJoin}, or of its builder, into a request to {@link SkewJoins}. */
public final class JoinRequests {
  private static final String NO_KEY =
      "the condition has no deterministic equality between the sides";

  private final Dataset<?> left;
  private final Dataset<?> right;
  private final Dataset<Row> plain;

  /** Takes the two sides, and their plain join. */
  public JoinRequests(Dataset<?> left, Dataset<?> right, Dataset<Row> plain) {
    this.left = left;
    this.right = right;
    this.plain = plain;
  }

  /** Returns why the join must stay as Spark would run it, whatever the caller forces. */
  private Optional<String> obstacle() {
    return Switches.isOn(plain.sparkSession(), RuleName.SKEW_JOIN)
        ? keyOf(plain).isEmpty() ? Optional.of(NO_KEY) : Optional.empty()
        : Optional.of(TunedKeys.EXCLUDED + " names " + RuleName.SKEW_JOIN);
  }

  private static Optional<EquiJoin> keyOf(Dataset<Row> joined) {
    return EquiJoin.of(Shapes.belowProjections(Plans.analyzed(joined)));
  }

  private Optional<String> usersHint() {
    return Stream.of(left, right).anyMatch(side -> isHinted(Plans.analyzed(side)))
        ? Optional.of("a side has a join hint")
        : Optional.empty();
  }

  /** Spark carries a hint up through every operator that has one input. */
  private static boolean isHinted(LogicalPlan side) {
    return side instanceof ResolvedHint
        || (Plans.children(side).size() == 1 && isHinted(Plans.children(side).get(0)));
  }

  /** The request takes the place of the user's hints, so it goes on the join itself. */
  private Dataset<Row> asking(JoinRequest request) {
    Join asking = JoinHints.with(keyOf(plain).orElseThrow().join(), true, JoinHints.of(request));
    return Plans.dataset(
        plain.sparkSession(), Shapes.replaceBelowProjections(Plans.analyzed(plain), asking));
  }

  /** Returns the join with a request that leaves the decision to the rule. It runs no job. */
  public Dataset<Row> later() {
    Optional<String> obstacle = obstacle().or(this::usersHint);
    obstacle.ifPresent(reason -> Decisions.announce(Routes.plain(reason)));
    return obstacle.isPresent() ? plain : asking(new JoinRequest());
  }

  /** Decides now, for a query that reads every column of the join. */
  public JoinPlan now(Optional<JoinStrategy> forced, List<@Nullable Object> hotKeys) {
    boolean directed = forced.isPresent() || !hotKeys.isEmpty();
    Optional<String> obstacle = obstacle().or(() -> directed ? Optional.empty() : usersHint());
    if (obstacle.isPresent()) {
      return new JoinPlan(JoinStrategy.PLAIN, 0, obstacle.get(), plain);
    }
    SparkSession spark = plain.sparkSession();
    EquiJoin written = keyOf(plain).orElseThrow();
    List<Optional<Long>> named =
        hotKeys.stream().map(key -> written.leftKey().fingerprintOf(spark, key)).toList();
    JoinSurvey survey =
        new JoinSurvey(spark, optimized(written), forced.isEmpty() && readsTwice(written.join()));
    Routes routes;
    if (forced.equals(Optional.of(JoinStrategy.PLAIN))) {
      routes = Routes.plain("the caller forced it");
    } else {
      routes =
          survey
              .following(directed ? survey.asDirected(forced, named) : survey.byCost(false))
              .routes();
    }
    boolean keepsHints = routes.strategy() == JoinStrategy.PLAIN && usersHint().isPresent();
    return new JoinPlan(
        routes.strategy() == JoinStrategy.PLAIN
            ? JoinStrategy.PLAIN
            : forced.orElse(routes.strategy()),
        routes.hotKeys(),
        routes.reason(),
        keepsHints
            ? plain
            : asking(new JoinRequest(new JoinRequest.Settled(routes, written.keyTypes()))));
  }

  /** Returns the join over its sides as the optimizer leaves each by itself. */
  private EquiJoin optimized(EquiJoin written) {
    SparkSession spark = plain.sparkSession();
    Join join =
        (Join)
            written
                .join()
                .mapChildren(
                    side ->
                        Jobs.measure(
                                spark,
                                "tracing",
                                () -> OwnQueries.optimized(Plans.dataset(spark, side)))
                            .orElse(side));
    return new EquiJoin(join, written.leftKey(), written.rightKey(), written.hasOtherConditions());
  }

  /** A request that is still open may come to read a side twice. */
  private static boolean readsTwice(Join join) {
    return Plans.nodes(join).stream()
        .anyMatch(
            node ->
                JoinRequest.on(node)
                    .filter(
                        it ->
                            it.settled()
                                .map(made -> made.routes().readsTwice(JoinType.of((Join) node)))
                                .orElse(true))
                    .isPresent());
  }
}
