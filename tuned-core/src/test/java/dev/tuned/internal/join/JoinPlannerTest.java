package dev.tuned.internal.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.join.JoinStrategy;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The planner's arithmetic, on facts that are written out. */
class JoinPlannerTest {
  private static final double ROWS = 40e6;
  private static final SideProfile DIMENSION = side(4e6, 0, Map.of(), 1);

  private record Check(boolean fits) implements JoinFacts.BroadcastCheck {
    @Override
    public boolean wholeFits(Side side) {
      return fits;
    }

    @Override
    public boolean keysFit(Side side, Set<Long> keys) {
      return fits;
    }
  }

  /** Rows of 50 bytes, which cost so many scans to read again. */
  private static SideProfile side(
      double rows, double nulls, Map<Long, Double> frequent, double scans) {
    return new SideProfile(
        new KeyCounts(rows, nulls, frequent, rows, 1), 50, true, scans * rows * 50, false, false);
  }

  private static Routes plan(
      JoinType type, SideProfile left, SideProfile right, int cores, boolean fits) {
    return JoinPlanner.plan(
        new JoinFacts(
            type,
            false,
            new Both<>(left, right),
            cores,
            DataSize.ofMegabytes(128),
            Double.POSITIVE_INFINITY,
            true),
        new Check(fits));
  }

  @Test
  void evenKeysAreLeftAlone() {
    assertThat(plan(JoinType.INNER, side(ROWS, 0, Map.of(), 1), DIMENSION, 64, true).reason())
        .contains("no key");
  }

  @Test
  void aHotKeyIsIsolatedOnlyIfItsPartnersFit() {
    SideProfile facts = side(ROWS, 0, Map.of(7L, 0.8 * ROWS), 1);

    assertThat(plan(JoinType.INNER, facts, DIMENSION, 2, true).isolated())
        .containsExactly(new Routes.Isolated(Side.LEFT, Set.of(7L), false));
    assertThat(plan(JoinType.INNER, facts, DIMENSION, 2, false).isolated()).isEmpty();
  }

  @Test
  void nullKeysMatterOnlyWhereTheJoinKeepsThem() {
    SideProfile facts = side(ROWS, 0.8 * ROWS, Map.of(), 1);

    assertThat(plan(JoinType.LEFT_OUTER, facts, DIMENSION, 2, false).strategy())
        .isEqualTo(JoinStrategy.ISOLATE);
    assertThat(plan(JoinType.INNER, facts, DIMENSION, 2, false).strategy())
        .isEqualTo(JoinStrategy.PLAIN);
  }

  @Test
  void aSideThatCannotBeReadTwiceIsSaltedWhereCoresWouldWait() {
    SideProfile facts = side(ROWS, 0, Map.of(7L, 0.8 * ROWS), Double.POSITIVE_INFINITY);

    assertThat(plan(JoinType.INNER, facts, DIMENSION, 64, true).strategy())
        .isEqualTo(JoinStrategy.SALT);
    assertThat(plan(JoinType.INNER, facts, DIMENSION, 1, true).strategy())
        .isEqualTo(JoinStrategy.PLAIN);
  }

  @Test
  void aKeyThatIsHotOnBothSidesIsSplitOnBoth() {
    SideProfile side = side(4e6, 0, Map.of(7L, 20_000.0), 1);

    assertThat(plan(JoinType.INNER, side, side, 8, true).salted().keys())
        .hasEntrySatisfying(
            7L,
            grid -> assertThat(List.of(grid.left(), grid.right())).allMatch(parts -> parts > 4));
  }

  @Test
  void aSmallSideIsBroadcastWhole() {
    assertThat(
            plan(JoinType.INNER, side(ROWS, 0, Map.of(), 1), side(5e5, 0, Map.of(), 1), 2, true)
                .broadcast())
        .contains(Side.RIGHT);
  }
}
