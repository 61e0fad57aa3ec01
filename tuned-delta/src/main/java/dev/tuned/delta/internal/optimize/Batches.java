package dev.tuned.delta.internal.optimize;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** Splits work into commits, so that a run that dies loses little. */
public final class Batches {
  /** Keeps the predicate short, and the jobs that Delta runs for each partition few. */
  public static final int MOST_PARTITIONS = 200;

  /** About a minute's work for a core. */
  private static final DataSize FOR_A_CORE = DataSize.ofMegabytes(256);

  /** Under dynamic allocation, the cores at the start say little about the cores to come. */
  private static final int MOST_BY_SIZE = 20;

  private Batches() {}

  static DataSize size(DataSize work, int cores) {
    DataSize share = work.times(1.0 / MOST_BY_SIZE);
    return share.exceeds(FOR_A_CORE.times(cores)) ? share : FOR_A_CORE.times(cores);
  }

  /** Returns batches of one layout each. A partition is never split, however large it is. */
  static List<List<PlannedRewrite>> split(List<PlannedRewrite> rewrites, DataSize size) {
    List<List<PlannedRewrite>> batches = new ArrayList<>();
    var byLayout =
        rewrites.stream().collect(groupingBy(PlannedRewrite::layout, LinkedHashMap::new, toList()));
    for (List<PlannedRewrite> alike : byLayout.values()) {
      int start = 0;
      long bytes = 0;
      for (int index = 0; index < alike.size(); index++) {
        long next = alike.get(index).files().bytes();
        if (index > start && (bytes + next > size.bytes() || index - start == MOST_PARTITIONS)) {
          batches.add(alike.subList(start, index));
          start = index;
          bytes = 0;
        }
        bytes += next;
      }
      batches.add(alike.subList(start, alike.size()));
    }
    return batches;
  }
}
