package dev.tuned.internal.diagnose.record;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** Finished actions. Once they outgrow their room, the quickest are forgotten. */
final class ActionHistory {
  /** In units of about half a kilobyte. */
  private static final int ROOM = 24_000;

  private static final int STAGE_WEIGHT = 12;

  private final PriorityQueue<Entry> entries =
      new PriorityQueue<>(Comparator.comparingLong(Entry::millis).thenComparingLong(Entry::order));
  private long added;
  private long weight;

  private record Entry(RecordedAction action, long millis, long order) {}

  void add(RecordedAction action) {
    entries.add(new Entry(action, action.millis(), added++));
    weight += weigh(action);
    while (weight > ROOM && entries.size() > 1) {
      weight -= weigh(entries.remove().action());
    }
  }

  /** Returns the actions in the order in which they finished. */
  List<RecordedAction> actions() {
    return entries.stream()
        .sorted(Comparator.comparingLong(Entry::order))
        .map(Entry::action)
        .toList();
  }

  private static long weigh(RecordedAction action) {
    return 1L
        + action.outline().parts().size()
        + action.outline().operators().stream().mapToLong(step -> 1 + step.keys().size() / 8).sum()
        + action.stages().stream()
            .mapToLong(stage -> STAGE_WEIGHT + stage.lineage().steps().size() / 8)
            .sum();
  }
}
