package dev.tuned.internal.join.order;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.stats.estimate.Estimate;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JoinGraphTest {
  private static final double STAGE = 1e8;
  private static final List<JoinGraph.Step> WRITTEN = JoinGraph.stepsOf(List.of(0, 1, 2));

  private static JoinGraph.Node table(Estimate rows) {
    return new JoinGraph.Node(rows, rows, rows.value() < 1e4, false, 0);
  }

  /** Ten million facts, a large dimension, and a hundred rows of one that has so many keys. */
  private static JoinGraph star(Estimate large, double keysOfSmall) {
    return new JoinGraph(
        List.of(table(Estimate.of(1e7)), table(large), table(Estimate.of(100))),
        List.of(
            new JoinGraph.Edge(0b011, Estimate.of(1e-6), true, 0),
            new JoinGraph.Edge(0b101, Estimate.of(1 / keysOfSmall), true, 0)),
        STAGE);
  }

  @Test
  void theSelectiveJoinGoesBeforeTheShuffle() {
    assertThat(star(Estimate.of(1e6), 10_000).betterThan(WRITTEN).orElseThrow()).endsWith(1);
  }

  @Test
  void anExpandingJoinGoesLast() {
    assertThat(
            star(Estimate.of(1e6), 10)
                .betterThan(JoinGraph.stepsOf(List.of(0, 2, 1)))
                .orElseThrow())
        .endsWith(2);
  }

  @Test
  void aSmallGainOrAnUnknownSizeChangesNothing() {
    assertThat(star(Estimate.of(1e6), 110).betterThan(WRITTEN)).isEmpty();
    assertThat(star(Estimate.UNKNOWN, 10_000).betterThan(WRITTEN)).isEmpty();
  }

  @Test
  void anOuterJoinWaitsForTheInputsThatItReads() {
    Estimate rows = Estimate.of(100);
    JoinGraph graph =
        new JoinGraph(
            List.of(
                table(rows),
                table(rows),
                new JoinGraph.Node(rows, Estimate.of(1), true, true, 0b010),
                table(rows)),
            List.of(
                new JoinGraph.Edge(0b0011, rows, true, 0),
                new JoinGraph.Edge(0b1001, rows, true, 0)),
            STAGE);

    assertThat(graph.reversed()).contains(List.of(0, 3, 1, 2));
  }

  @Test
  void theLongestChainIsSearchedWithinBounds() {
    int inputs = JoinChain.MAX_INPUTS;
    JoinGraph graph =
        new JoinGraph(
            IntStream.range(0, inputs)
                .mapToObj(at -> table(Estimate.of(at == 0 ? 1e8 : 100)))
                .toList(),
            IntStream.range(1, inputs)
                .mapToObj(
                    at ->
                        new JoinGraph.Edge(
                            1 | 1L << at, Estimate.of(at == inputs - 1 ? 1e-5 : 1e-2), true, 0))
                .toList(),
            STAGE);

    assertThat(
            graph
                .betterThan(JoinGraph.stepsOf(IntStream.range(0, inputs).boxed().toList()))
                .orElseThrow()
                .subList(0, 2))
        .containsExactlyInAnyOrder(0, inputs - 1);
  }
}
