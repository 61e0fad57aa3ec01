package dev.tuned.internal.reuse;

import dev.tuned.internal.reuse.reads.PlanCost;
import java.util.List;

/**
 * The arithmetic of storing against computing again, in the units of {@link PlanCost}.
 *
 * @param writeCell the work of storing one cell of a row
 * @param readCell the work of reading it back
 * @param memoryBytes how much can be stored before it goes to disk
 */
record Payoff(double writeCell, double readCell, double memoryBytes) {
  /** The estimates are rough, and storing also takes memory, so a near tie goes to computing. */
  private static final double MARGIN = 1.15;

  /** A watching scope cannot know of later uses. It risks at most this multiple of plain Spark. */
  private static final double REGRET = 1.6;

  private static final double CELLS_PER_ROW = 2;
  private static final double CELL_BYTES = 9;
  private static final double DISK_CELL = 12;

  static Payoff ofPackedRows(double memoryBytes) {
    return new Payoff(9, 3, memoryBytes);
  }

  /** Returns the work of computing and storing once, and reading back that many times. */
  double storing(PlanCost copy, int reads) {
    return copy.total() + perCell(copy, writeCell) + reads * perCell(copy, readCell);
  }

  /** Returns whether storing beats reads that would otherwise each take that much work. */
  boolean pays(PlanCost copy, List<Double> recomputing) {
    return saving(copy, recomputing) > 0;
  }

  /** Returns by how much it does, beyond the margin. */
  double saving(PlanCost copy, List<Double> recomputing) {
    return copy.causes().isEmpty()
        ? 0
        : sum(recomputing) - storing(copy, recomputing.size()) * MARGIN;
  }

  /**
   * Returns whether to store for the latest of these uses, in the hope of more: later uses must
   * gain, and if none comes the loss must be bearable.
   *
   * @param spent the work done for the earlier uses
   * @param plain the work that plain Spark would have done for them
   * @param latest the work of computing the latest use
   */
  boolean isWorthTheRisk(PlanCost copy, double spent, double plain, double latest) {
    return !copy.causes().isEmpty()
        && 2 * perCell(copy, readCell) < latest
        && spent + storing(copy, 1) <= REGRET * (plain + latest);
  }

  static double sum(List<Double> work) {
    return work.stream().mapToDouble(Double::doubleValue).sum();
  }

  private double perCell(PlanCost copy, double work) {
    double cells = copy.rows() * (copy.cells() + CELLS_PER_ROW);
    return cells * (cells * CELL_BYTES > memoryBytes ? work + DISK_CELL : work);
  }
}
