package dev.tuned.internal.diagnose.record;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** Finished work. Once it outgrows its room, the quickest is forgotten. */
final class History<T extends History.Item> {
  private final long room;
  private final PriorityQueue<Entry<T>> entries =
      new PriorityQueue<>(
          Comparator.<Entry<T>>comparingLong(Entry::worth).thenComparingLong(Entry::order));
  private long added;
  private long weight;

  /** What a history keeps. */
  interface Item {
    /** Returns the time that it took, or more for what must be kept however quick it was. */
    long worth();

    /** Returns its size, in units of about half a kilobyte. */
    long weight();
  }

  private record Entry<T>(T item, long worth, long weight, long order) {}

  History(long room) {
    this.room = room;
  }

  void add(T item) {
    Entry<T> entry = new Entry<>(item, item.worth(), item.weight(), added++);
    entries.add(entry);
    weight += entry.weight;
    while (weight > room && entries.size() > 1) {
      weight -= entries.remove().weight;
    }
  }

  /** Returns the items in the order in which they finished. */
  List<T> items() {
    return entries.stream()
        .sorted(Comparator.comparingLong(Entry::order))
        .map(Entry::item)
        .toList();
  }
}
