package dev.tuned.internal.join;

import java.util.Optional;

/**
 * Shapes a hot key's grid. With the left rows in m parts and the right in n, each left row is
 * copied n times and each right row m times, and every pair meets in exactly one of the cells.
 */
final class Grids {
  private Grids() {}

  /** Returns the grid that copies the fewest rows, or nothing if neither side can be split. */
  static Optional<Both<Integer>> of(JoinFacts facts, long key, int cells) {
    Both<Double> rows = Both.of(side -> facts.on(side).keys().rowsOf(key));
    if (facts.type() == JoinType.INNER
        || (facts.type() == JoinType.FULL_OUTER && facts.isRepeatable())) {
      double ideal = Math.sqrt(cells * rows.left() / rows.right());
      int leftParts = (int) Math.max(1, Math.min(cells, Math.round(ideal)));
      return Optional.of(new Both<>(leftParts, Math.max(1, cells / leftParts)));
    }
    // Splitting the preserved side needs no second pass, so it is preferred while it has the rows.
    Side preserved = facts.type().canCopy(Side.RIGHT) ? Side.LEFT : Side.RIGHT;
    boolean tooFew = rows.on(preserved) < Math.min(4 * cells, rows.on(preserved.other()));
    return (tooFew ? splitting(preserved.other(), cells, facts) : Optional.<Both<Integer>>empty())
        .or(() -> splitting(preserved, cells, facts));
  }

  /** Returns the grid that splits one side alone, if the other can be copied. */
  static Optional<Both<Integer>> splitting(Side split, int cells, JoinFacts facts) {
    return facts.canCopy(split.other())
        ? Optional.of(Both.of(side -> side == split ? cells : 1))
        : Optional.empty();
  }
}
