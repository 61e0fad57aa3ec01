package dev.tuned.internal.diagnose.rules;

import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.RddLineage;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QuerySettings;
import java.util.List;
import java.util.stream.Stream;

/** The operator that put a hot key into one task, why AQE left it there, and what to do. */
record SkewCause(String operator, String whyNotSplit, String remedy, String tunedRule) {
  private static final String SALTED_JOIN =
      "Use Tuned.saltedJoin(left, right, keys, joinType) in place of the join.";
  private static final SkewCause UNEVEN_INPUT =
      new SkewCause(
          "input",
          "AQE acts only on shuffles.",
          "Repartition right after the read, or rewrite the input in even files with"
              + " Tuned.write(dataset).");

  private static final SkewCause UNEVEN_STRIDES =
      new SkewCause(
          "JDBC read",
          "Spark cuts the range between lowerBound and upperBound evenly, and the rows are not spread evenly over it.",
          "Set the bounds to the column's real range. If its values are bunched, give jdbc(url, table,"
              + " predicates, properties) one predicate for each task i of n: ABS(MOD(COALESCE(column, 0), n)) = i.");

  private SkewCause(String operator, String whyNotSplit, String remedy) {
    this(operator, whyNotSplit, remedy, "");
  }

  /** Returns whether the stage only passes on or writes the partitions that Tuned chose. */
  static boolean isTunedsShuffle(Run run) {
    boolean spreadMerge =
        run.action().owner() == Owner.DELTA_COMMAND
            && shufflesInto(run).anyMatch(shuffle -> shuffle.variant().startsWith("REBALANCE"));
    return (spreadMerge || run.action().isPartitionedByTuned())
        && run.stage().traffic().shuffleRead() > 0
        && run.operators().stream().noneMatch(SkewCause::gathersKeys);
  }

  private static boolean gathersKeys(Operator operator) {
    return operator.is(Kind.SHUFFLED_JOIN, Kind.WINDOW, Kind.AGGREGATE, Kind.MAP_GROUPS);
  }

  static SkewCause of(Run run) {
    if (run.action().owner() == Owner.DELTA_COMMAND) {
      return inDeltasCommand(run);
    }
    if (run.stage().slowest().traffic().shuffleRead() == 0) {
      return run.stage().lineage().find(RddLineage.JDBC).isPresent()
          ? UNEVEN_STRIDES
          : UNEVEN_INPUT;
    }
    List<Operator> operators = run.operators();
    return operators.stream()
        .filter(SkewCause::gathersKeys)
        .findFirst()
        .or(() -> operators.stream().filter(step -> step.is(Kind.WRITE)).findFirst())
        .map(operator -> of(run, operator))
        .orElseGet(() -> withoutOperator(run));
  }

  /** The user cannot change Delta's plan, only its settings, the table and the source. */
  private static SkewCause inDeltasCommand(Run run) {
    if (run.stage().slowest().traffic().shuffleRead() == 0) {
      return new SkewCause(
          "scan of the table", "Its files differ in size.", "Even them out with OPTIMIZE.");
    }
    if (shufflesInto(run).anyMatch(shuffle -> shuffle.variant().equals("REPARTITION_BY_COL"))) {
      return new SkewCause(
          "MERGE's write" + shuffleKeys(run),
          "Delta sends all the rows of one of the table's partitions to one task.",
          "Set spark.databricks.delta.merge.repartitionBeforeWrite.enabled=false, or"
              + " spark.databricks.delta.optimizeWrite.enabled=true to keep the files few.",
          "mergeSkipping");
    }
    return new SkewCause(
        "shuffle" + shuffleKeys(run) + " of Delta's command",
        "Many rows of the source or the table share one key, or have none.",
        "Insert the source's rows of that key by a statement of their own, or add a column to the ON condition.");
  }

  /** Returns the shuffles that a stage reads. Delta's writer is no operator, and reads the root. */
  static Stream<Operator> shufflesInto(Run run) {
    Stream<Operator> inputs =
        run.operators().isEmpty() && run.stage().traffic().shuffleRead() > 0
            ? run.action().outline().roots().stream()
            : run.operators().stream().flatMap(operator -> operator.children().stream());
    return inputs.filter(
        child -> child.is(Kind.SHUFFLE) && !child.stages().contains(run.stage().id()));
  }

  private static SkewCause of(Run run, Operator operator) {
    String keys = Words.names(operator.keys());
    return switch (operator.kind()) {
      case SHUFFLED_JOIN ->
          new SkewCause(
              "join on " + keys, whyJoinWasNotSplit(run, operator), SALTED_JOIN, "skewJoin");
      case WINDOW ->
          new SkewCause(
              "window over " + keys,
              "AQE cannot split a window, which needs all the rows of a key in one task.",
              "For a group's total, use groupBy and join it back with eqNullSafe (<=>), which keeps the rows whose key is null."
                  + " For a group's first rows, filter on row_number() right after the window, so that Spark drops the others"
                  + " before the shuffle. Tuned.skew(dataset, keys) shows the hot key.");
      case WRITE ->
          new SkewCause(
              "write" + shuffleKeys(run),
              "AQE does not split the partitions of an explicit repartition.",
              "Drop the repartition and use Tuned.write(dataset).partitionBy(columns), which"
                  + " spreads a large partition over several tasks.");
      default ->
          aggregate(
              operator.is(Kind.MAP_GROUPS) ? "mapGroups" : Words.names(operator.functions()),
              " by " + keys);
    };
  }

  private static SkewCause aggregate(String functions, String keys) {
    return new SkewCause(
        "aggregate" + (functions.isEmpty() ? "" : " (" + functions + ")") + keys,
        "AQE cannot split an aggregate, which needs all the rows of a key in one task.",
        "Use Tuned.saltedAggregate(dataset), which first reduces the hot key in parts, or an"
            + " aggregate that shrinks its input. Tuned.skew(dataset, keys) shows the hot key.");
  }

  private static SkewCause withoutOperator(Run run) {
    return run.stage()
        .lineage()
        .find("groupByKey", "groupBy", "join", "leftOuterJoin", "cogroup", "partitionBy")
        .map(
            step ->
                new SkewCause(
                    "RDD " + step.operation(),
                    "AQE does not apply to RDDs.",
                    "Use reduceByKey, or DataFrames with Tuned.saltedJoin or"
                        + " Tuned.saltedAggregate."))
        .orElseGet(
            () ->
                new SkewCause(
                    "shuffle" + shuffleKeys(run),
                    "AQE splits only the partitions of a join or a rebalance.",
                    "Partition by more columns, or use Tuned.smartRepartition(dataset, columns)."));
  }

  private static String shuffleKeys(Run run) {
    List<String> keys = shufflesInto(run).flatMap(shuffle -> shuffle.keys().stream()).toList();
    return keys.isEmpty() ? "" : " by " + Words.names(keys);
  }

  private static String whyJoinWasNotSplit(Run run, Operator join) {
    QuerySettings settings = run.action().settings();
    if (!settings.adaptive() || !settings.skewJoin()) {
      String setting = settings.adaptive() ? QuerySettings.SKEW_JOIN : QuerySettings.ADAPTIVE;
      return "AQE did not split it, because " + setting + " is false.";
    }
    List<Operator> sides = join.children().stream().map(Operator::significant).toList();
    if (sides.stream().anyMatch(side -> side.measure(Measure.SPLIT_PARTITIONS) > 0)) {
      return "AQE split it, but it can cut only between the outputs of map tasks.";
    }
    return "AQE did not split it, because " + obstacle(run, join, sides) + ".";
  }

  private static String obstacle(Run run, Operator join, List<Operator> sides) {
    if (join.variant().equals("FullOuter")) {
      return "it never splits a full outer join";
    }
    if (!sides.stream().allMatch(side -> side.variant().equals("ENSURE_REQUIREMENTS"))) {
      return "a side is an aggregate, a join, bucketed or repartitioned";
    }
    long left = largestPartition(run, sides.get(0), sides.get(1));
    long right = largestPartition(run, sides.get(1), sides.get(0));
    if (!JoinSides.canSplit(join, left >= right ? 0 : 1)) {
      return "the hot side is the optional side of an outer, semi or anti join";
    }
    long threshold = run.action().settings().skewThresholdBytes();
    if (Math.max(left, right) <= threshold) {
      return Words.format(
          "the largest partition, %s, is under the %s of %s",
          Words.size(Math.max(left, right)), Words.size(threshold), QuerySettings.SKEW_THRESHOLD);
    }
    boolean partitioningIsReused =
        run.operators().stream()
                .filter(step -> step.is(Kind.SHUFFLED_JOIN, Kind.AGGREGATE, Kind.WINDOW))
                .count()
            > 1;
    return partitioningIsReused
        ? "a later operator needs the join's partitioning"
        : "by input bytes, which are all that it sees, the partition is not far enough above the"
            + " median";
  }

  /**
   * An event log has no sizes of partitions, so the slowest task's is put down to the larger side.
   */
  private static long largestPartition(Run run, Operator side, Operator other) {
    long known = side.measure(Measure.LARGEST_PARTITION_BYTES);
    boolean larger = side.measure(Measure.SHUFFLED_BYTES) >= other.measure(Measure.SHUFFLED_BYTES);
    return known < 0 && larger ? run.stage().slowest().traffic().shuffleRead() : known;
  }
}
