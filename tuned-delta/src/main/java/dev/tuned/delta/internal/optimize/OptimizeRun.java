package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.OptimizePlan;
import dev.tuned.delta.OptimizeResult;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.internal.runtime.Decisions;
import java.time.Duration;
import java.util.Collection;
import java.util.ConcurrentModificationException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a plan batch by batch, and plans afresh when another writer gets in the way. */
public final class OptimizeRun {
  public static final int ATTEMPTS_IN_A_ROW = 4;

  private static final Logger LOG = LoggerFactory.getLogger(OptimizeRun.class);

  private final DeltaInternals start;
  private final OptimizeRequest request;
  private final long startedNanos;
  private BooleanSupplier hasTime = () -> true;
  private final Set<List<@Nullable String>> finished = new HashSet<>();
  private int rewritten;
  private int retries;
  private int conflictsInARow;

  public OptimizeRun(DeltaInternals start, OptimizeRequest request, long startedNanos) {
    this.start = start;
    this.request = request;
    this.startedNanos = startedNanos;
  }

  /** Leaves out some partitions, and starts no further batch once the time is up. */
  OptimizeRun limitedBy(Collection<List<@Nullable String>> leftOut, BooleanSupplier hasTime) {
    finished.addAll(leftOut);
    this.hasTime = hasTime;
    return this;
  }

  public OptimizeResult run() {
    OptimizeWork work = new OptimizePlanner(start, request).plan(finished);
    OptimizePlan first = Decisions.announce(work.describe());
    FileCount before = start.total();
    while (!completes(work)) {
      work = new OptimizePlanner(start.latest(), request).plan(finished);
      Decisions.announce(work.describe());
    }
    DeltaInternals end = first.isEmpty() ? start : start.latest();
    int skipped = Math.max(0, work.partitionsSelected() - rewritten);
    return new OptimizeResult(
        first, before, end.total(), rewritten, skipped, end.version(), retries, elapsed());
  }

  private boolean completes(OptimizeWork work) {
    try {
      for (int index = 0; index < work.batches().size() && hasTime.getAsBoolean(); index++) {
        List<PlannedRewrite> batch = work.batches().get(index);
        rewritten += work.run(batch);
        batch.forEach(rewrite -> finished.add(rewrite.partition().values()));
        conflictsInARow = 0;
        LOG.info(
            "optimize: batch {} of {} done after {} s: {} in {} partitions",
            index + 1,
            work.batches().size(),
            elapsed().toSeconds(),
            OptimizeWork.files(batch),
            batch.size());
      }
      return true;
    } catch (ConcurrentModificationException conflict) {
      giveUpOrRetry(conflict, work.tuned() ? ATTEMPTS_IN_A_ROW : 1);
      return false;
    }
  }

  private void giveUpOrRetry(ConcurrentModificationException conflict, int attempts) {
    String kind = conflict.getClass().getSimpleName();
    if (++conflictsInARow >= attempts) {
      LOG.warn(
          "optimize: giving up after {} conflicts in a row ({}). Finished batches stay. Run it"
              + " again when writers are quiet, or leave their partitions out with where.",
          conflictsInARow,
          kind);
      throw conflict;
    }
    retries++;
    LOG.info("optimize: another writer changed the same files ({}), so planning again", kind);
  }

  private Duration elapsed() {
    return Duration.ofNanos(System.nanoTime() - startedNanos);
  }
}
