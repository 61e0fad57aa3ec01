package dev.tuned.internal.diagnose.rules;

import dev.tuned.internal.events.Operator;

/** What a join's type allows for each of its sides: 0 is the left, 1 the right. */
final class JoinSides {
  private JoinSides() {}

  /** A side can be broadcast unless its unmatched rows are kept or tested. */
  static boolean canBroadcast(Operator join, int side) {
    return switch (join.variant()) {
      case "Inner", "Cross" -> true;
      case "FullOuter" -> false;
      case "RightOuter" -> side == 0;
      default -> side == 1;
    };
  }

  /** Splitting one side copies the other to each part, as a broadcast would. */
  static boolean canSplit(Operator join, int side) {
    return canBroadcast(join, 1 - side);
  }
}
