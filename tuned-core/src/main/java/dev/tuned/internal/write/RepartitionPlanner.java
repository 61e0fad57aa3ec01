package dev.tuned.internal.write;

import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.write.LayoutCosts.Spread;
import dev.tuned.partition.Action;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.Collections;
import java.util.List;

/**
 * Decides how to repartition.
 *
 * @param strict whether the caller has chosen the target
 * @param cheap whether so little work lies behind each row that fewer tasks throttle nothing
 */
public record RepartitionPlanner(
    Distribution input,
    DataSize target,
    boolean strict,
    int cores,
    boolean byColumns,
    boolean cheap,
    boolean adaptive) {
  /** A core is not worth starting for less. */
  private static final long LEAST_BYTES_A_CORE = 8 << 20;

  private static final double MOST_OVER_TARGET = 1.5;

  /** Spark's 128 MB split of a columnar file usually decodes to less than so many times that. */
  private static final double MOST_OVER_TARGET_FOR_SPLITS = 4;

  public Step plan() {
    if (!input.estimate().isKnown()) {
      return adaptive
          ? Step.of(Action.REBALANCE, "the size is known only at run time")
          : Step.of(
              byColumns ? Action.SHUFFLE : Action.LEAVE, "the size is unknown, and AQE is off");
    }
    int busy = (int) Math.max(1, Math.min(cores, bytes() / LEAST_BYTES_A_CORE));
    int wanted = Step.capped(Math.max(busy, Math.ceil((double) bytes() / target.bytes())));
    int present = input.partitionRows().size();
    String size = "about " + DataSize.ofBytes(bytes());
    if (byColumns || present == 0) {
      return Step.of(
          Action.SHUFFLE,
          wanted,
          size + (byColumns ? " must be grouped by the columns" : " may lie unevenly"));
    }
    String lies = size + " lies in " + present + (present == 1 ? " partition" : " partitions");

    LayoutCosts costs = new LayoutCosts((double) bytes(), cores, strict);
    boolean canCoalesce =
        present > wanted && isFine(input.coalescedTo(wanted), busy) && (wanted >= cores || cheap);
    if (!isFine(input.partitionRows(), busy)) {
      return Step.of(
          canCoalesce ? Action.COALESCE : Action.SHUFFLE, wanted, lies + ", too few or too uneven");
    }
    Action action = costs.cheapest(Spread.of(present), Spread.of(wanted), canCoalesce);
    return action == Action.LEAVE
        ? Step.of(action, present, lies + ", which is fine")
        : Step.of(action, wanted, lies + ", more than it needs");
  }

  /** No partition is far over the target, or holds up the other cores. */
  private boolean isFine(List<Double> rows, int busyCores) {
    double share = Collections.max(rows) / Math.max(1, input.estimate().rows().orElseThrow());
    double over = readsEnoughSplits() ? MOST_OVER_TARGET_FOR_SPLITS : MOST_OVER_TARGET;
    return share * bytes() <= over * target.bytes() && share * busyCores <= 1.5;
  }

  /**
   * To shuffle a whole table only to halve its splits takes several times as long as to read it.
   */
  private boolean readsEnoughSplits() {
    return !strict
        && cheap
        && input.estimate().source() == SizeEstimate.Source.FOOTERS
        && input.partitionRows().size() >= 2 * cores;
  }

  private long bytes() {
    return input.estimate().size().orElseThrow().bytes();
  }
}
