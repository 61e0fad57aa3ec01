package dev.tuned.internal.events;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A step of a physical plan, the same for Spark's operators and a native engine's. It holds names
 * and figures, and none of the plan's literals.
 *
 * @param name Spark's name for it, such as {@code SortMergeJoin}
 * @param variant a join's type, such as {@code LeftOuter}, or what asked for a shuffle
 * @param keys the columns that it joins, groups or shuffles by; a scan's columns
 * @param functions its aggregate functions
 * @param udfs the user-defined functions that it calls
 * @param stages the stages that ran it; for an exchange, those that computed its input
 */
public record Operator(
    Kind kind,
    String name,
    String variant,
    JoinCondition condition,
    List<String> keys,
    List<String> functions,
    List<String> udfs,
    Map<Measure, Long> measures,
    @Nullable ScanSource source,
    Set<Integer> stages,
    List<Operator> children) {

  /** How {@link #functions} names an exact count of distinct values. */
  public static final String COUNT_DISTINCT = "count(distinct)";

  /** What an operator does. */
  public enum Kind {
    SCAN,
    CACHE,
    FILTER,
    SHUFFLE,
    BROADCAST,
    SHUFFLED_JOIN,
    BROADCAST_JOIN,
    NESTED_LOOP_JOIN,
    CARTESIAN_PRODUCT,
    PARTIAL_AGGREGATE,
    AGGREGATE,
    WINDOW,
    MAP_GROUPS,
    COALESCE,
    WRITE,
    OTHER
  }

  /** What may be known of an operator. */
  public enum Measure {
    /** The rows that it produced; in a plan that has not run, the most that it can. */
    ROWS,
    /** The size of an exchange's rows in memory. */
    BYTES,
    /** The compressed size of a shuffle. */
    SHUFFLED_BYTES,
    /** The compressed size of a shuffle's largest partition. */
    LARGEST_PARTITION_BYTES,
    /** The partitions that a shuffle or a coalesce asks for. */
    PARTITIONS,
    /** The partitions of a shuffle that AQE split. */
    SPLIT_PARTITIONS,
    /**
     * Its own time, where Spark measures one. That of a broadcast is to collect, build and send.
     */
    MILLIS
  }

  /** Returns whether the operator is of one of these kinds. */
  public boolean is(Kind... kinds) {
    return List.of(kinds).contains(kind);
  }

  /** Returns the figure, or -1 if it is unknown. */
  public long measure(Measure measure) {
    return measures.getOrDefault(measure, -1L);
  }

  /** Returns the rows that it produced, or -1 if they are unknown. */
  public long rows() {
    return measures.containsKey(Measure.ROWS) || children.size() != 1
        ? measure(Measure.ROWS)
        : children.get(0).rows();
  }

  /** Returns everything below this operator and then itself: the order in which rows flow. */
  public Stream<Operator> upstream() {
    return Stream.concat(children.stream().flatMap(Operator::upstream), Stream.of(this));
  }

  /** Returns what feeds this operator within its stage, down to and including the exchanges. */
  public Stream<Operator> pipeline() {
    return children.stream()
        .flatMap(
            child ->
                child.is(Kind.SHUFFLE, Kind.BROADCAST, Kind.CACHE)
                    ? Stream.of(child)
                    : Stream.concat(child.pipeline(), Stream.of(child)));
  }

  /** Returns the nearest operator at or below this one that is more than a sort or projection. */
  public Operator significant() {
    return kind == Kind.OTHER && children.size() == 1 ? children.get(0).significant() : this;
  }

  /** Returns a copy that also knows these figures. */
  public Operator with(Map<Measure, Long> more) {
    Map<Measure, Long> all = new EnumMap<>(Measure.class);
    all.putAll(measures);
    all.putAll(more);
    return new Operator(
        kind,
        name,
        variant,
        condition,
        keys,
        functions,
        udfs,
        Map.copyOf(all),
        source,
        stages,
        children);
  }
}
