package dev.tuned.internal.diagnose.record;

import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.Storage;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * The RDDs that a stage computes. It is all that is known of a job that has no plan.
 *
 * @param steps from the stage's last RDD back to its inputs or the caches that it reads
 */
public record RddLineage(int partitions, List<Step> steps) {
  /** The {@link Step#operation} of a read of a gzip file. */
  public static final String GZIP = "gzip";

  /** The {@link Step#operation} of a read of a database. */
  public static final String JDBC = "jdbc";

  private static final int MOST_STEPS = 50;
  private static final Pattern GZIP_PATH = Pattern.compile("\\S*\\.gz");

  /**
   * An RDD that is computed.
   *
   * @param derived whether it is computed from another RDD, rather than read
   */
  public record Step(int rdd, String operation, String codeLine, boolean derived) {}

  static RddLineage of(List<Rdd> rdds) {
    List<Step> steps =
        reachable(rdds, rdd -> rdd.storage() != Storage.NONE).stream()
            .filter(rdd -> rdd.storage() == Storage.NONE)
            .limit(MOST_STEPS)
            .map(RddLineage::step)
            .toList();
    return new RddLineage(rdds.isEmpty() ? 0 : rdds.get(0).partitions(), steps);
  }

  /** Returns the first RDD and those that feed it, looking no further than each barrier. */
  static List<Rdd> reachable(List<Rdd> rdds, Predicate<Rdd> barrier) {
    Map<Integer, Rdd> unvisited = new HashMap<>();
    rdds.stream().skip(1).forEach(rdd -> unvisited.put(rdd.id(), rdd));
    Deque<Rdd> queue = new ArrayDeque<>(rdds.subList(0, Math.min(1, rdds.size())));
    List<Rdd> reached = new ArrayList<>();
    for (Rdd rdd = queue.poll(); rdd != null; rdd = queue.poll()) {
      reached.add(rdd);
      if (!barrier.test(rdd)) {
        rdd.parents()
            .forEach(id -> Optional.ofNullable(unvisited.remove(id)).ifPresent(queue::add));
      }
    }
    return reached;
  }

  public Optional<Step> find(String... operations) {
    return steps.stream().filter(step -> List.of(operations).contains(step.operation)).findFirst();
  }

  private static Step step(Rdd rdd) {
    return new Step(
        rdd.id(), operation(rdd), CodeLines.in(rdd.callSite()).intern(), !rdd.parents().isEmpty());
  }

  private static String operation(Rdd rdd) {
    if (GZIP_PATH.matcher(rdd.name()).matches()) {
      return GZIP;
    }
    // A scan's scope goes on to name its source, which for JDBC may be a whole query.
    return rdd.name().matches("(?i)JDBCRDD") ? JDBC : rdd.operation().split(" ", 2)[0].intern();
  }
}
