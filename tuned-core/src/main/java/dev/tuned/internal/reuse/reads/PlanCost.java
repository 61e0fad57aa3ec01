package dev.tuned.internal.reuse.reads;

import java.util.Set;
import java.util.TreeSet;

/**
 * A rough measure of the work in a plan, in nanoseconds of one core. It serves only to compare
 * computing a plan again with storing it.
 *
 * @param cells the width of an output row, where a number counts one
 * @param scanning the work of reading files
 * @param computing all other work
 * @param shuffled the part of the total that lies before a shuffle, which one query does only once
 * @param causes what makes the plan costly, in words; none for a cheap scan
 */
public record PlanCost(
    double rows,
    double cells,
    double scanning,
    double computing,
    double shuffled,
    Set<String> causes) {
  static final PlanCost NONE = new PlanCost(0, 0, 0, 0, 0, Set.of());

  /** Copies the causes. */
  public PlanCost {
    causes = Set.copyOf(causes);
  }

  /** Returns all the work. */
  public double total() {
    return scanning + computing;
  }

  /** Adds the other's work and rows. */
  PlanCost plus(PlanCost other) {
    Set<String> all = new TreeSet<>(causes);
    all.addAll(other.causes);
    return new PlanCost(
        rows + other.rows,
        Math.max(cells, other.cells),
        scanning + other.scanning,
        computing + other.computing,
        shuffled + other.shuffled,
        all);
  }

  PlanCost plus(double work, String... because) {
    return plus(new PlanCost(0, 0, 0, work, 0, Set.of(because)));
  }

  PlanCost withOutput(double newRows, double newCells) {
    return new PlanCost(newRows, newCells, scanning, computing, shuffled, causes);
  }

  PlanCost withRows(double newRows) {
    return withOutput(newRows, cells);
  }

  PlanCost endingInShuffle() {
    return new PlanCost(rows, cells, scanning, computing, total(), causes);
  }

  /** Returns the cost when a filter keeps only a share of the rows that are scanned. */
  PlanCost filtered(double share) {
    double work = computing * share;
    double before = shuffled == 0 ? 0 : shuffled / total() * (scanning + work);
    return new PlanCost(rows * share, cells, scanning, work, before, causes);
  }
}
