package dev.tuned.spark;

import static java.util.stream.Collectors.toUnmodifiableSet;

import java.util.Collection;
import java.util.List;
import java.util.Set;

/** The columns and rows of a shared plan that one reader needs. */
public final class Demand {
  private final Set<Part> parts;
  private final Set<RowFilter> filters;

  /**
   * A column, or one field of a struct column, by position.
   *
   * @param field {@link #WHOLE} for all of the column
   */
  record Part(int column, int field) {
    static final int WHOLE = -1;

    boolean includes(Part other) {
      return column == other.column && (field == WHOLE || field == other.field);
    }
  }

  Demand(Set<Part> parts, Set<RowFilter> filters) {
    this.parts = Set.copyOf(parts);
    this.filters = Set.copyOf(filters);
  }

  /** Returns whether data stored for those demands holds every value that this one needs. */
  public boolean isMetBy(Collection<Demand> stored) {
    List<Demand> withTheRows =
        stored.stream().filter(other -> filters.containsAll(other.filters)).toList();
    Set<Part> available = partsOf(withTheRows);
    return !withTheRows.isEmpty()
        && parts.stream().allMatch(part -> available.stream().anyMatch(it -> it.includes(part)));
  }

  static Set<Part> partsOf(Collection<Demand> demands) {
    return demands.stream().flatMap(demand -> demand.parts.stream()).collect(toUnmodifiableSet());
  }

  static List<Integer> columnsOf(Collection<Demand> demands) {
    return partsOf(demands).stream().map(Part::column).distinct().sorted().toList();
  }

  boolean needs(int column) {
    return parts.stream().anyMatch(part -> part.column() == column);
  }

  /** Returns conditions that every needed row meets. */
  Set<RowFilter> filters() {
    return filters;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Demand that && parts.equals(that.parts) && filters.equals(that.filters);
  }

  @Override
  public int hashCode() {
    return 31 * parts.hashCode() + filters.hashCode();
  }
}
