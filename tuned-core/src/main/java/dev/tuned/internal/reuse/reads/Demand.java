package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.collect.Sets;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * The columns and rows of a shared plan that one reader needs, and how much of that plain Spark is
 * sure to compute for it.
 *
 * @param filters conditions that every needed row meets
 * @param needsAllRows whether it has no other condition that Spark could push into the plan
 * @param computesAllRows whether Spark is sure to produce every row that passes the filters
 * @param computedColumns the columns that Spark is sure to compute on each of those rows
 */
public record Demand(
    Set<Part> parts,
    Set<RowFilter> filters,
    boolean needsAllRows,
    boolean computesAllRows,
    Set<Integer> computedColumns) {

  /**
   * A column, or one field of a struct column, by position.
   *
   * @param field {@link #WHOLE} for all of the column
   */
  public record Part(int column, int field) {
    public static final int WHOLE = -1;

    boolean includes(Part other) {
      return column == other.column && (field == WHOLE || field == other.field);
    }
  }

  /** Copies the sets. */
  public Demand {
    parts = Set.copyOf(parts);
    filters = Set.copyOf(filters);
    computedColumns = Set.copyOf(computedColumns);
  }

  /** Returns whether a copy made for those demands holds every row that this one needs. */
  public boolean hasItsRowsIn(Collection<Demand> stored) {
    return stored.stream().anyMatch(other -> filters.containsAll(other.filters));
  }

  /** Returns whether a copy made for those demands holds every value that this one needs. */
  public boolean isMetBy(Collection<Demand> stored) {
    Set<Part> available = partsOf(stored);
    return hasItsRowsIn(stored)
        && parts.stream().allMatch(part -> available.stream().anyMatch(it -> it.includes(part)));
  }

  Demand withParts(Set<Part> more) {
    return new Demand(
        Sets.union(parts, more), filters, needsAllRows, computesAllRows, computedColumns);
  }

  /** Returns the same needs, with no promise that Spark would compute any of them. */
  Demand uncomputed() {
    return new Demand(parts, filters, needsAllRows, false, Set.of());
  }

  public static Set<Part> partsOf(Collection<Demand> demands) {
    return demands.stream().flatMap(demand -> demand.parts.stream()).collect(toUnmodifiableSet());
  }

  public static List<Integer> columnsOf(Collection<Demand> demands) {
    return partsOf(demands).stream().map(Part::column).distinct().sorted().toList();
  }

  /** Returns the sets of filters, less each that only narrows another. */
  public static List<Set<RowFilter>> widestFilters(Collection<Demand> demands) {
    List<Set<RowFilter>> sets = demands.stream().map(Demand::filters).distinct().toList();
    return sets.stream()
        .filter(set -> sets.stream().noneMatch(it -> !it.equals(set) && set.containsAll(it)))
        .toList();
  }
}
