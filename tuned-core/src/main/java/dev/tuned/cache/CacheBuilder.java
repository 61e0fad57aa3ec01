package dev.tuned.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkNotNull;

import dev.tuned.internal.reuse.NamedConsumersPolicy;
import dev.tuned.internal.reuse.ReadCosts;
import dev.tuned.internal.reuse.WatchingPolicy;
import dev.tuned.internal.reuse.copy.CacheExtension;
import dev.tuned.internal.reuse.reads.SharedPlan;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Obstacles;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.storage.StorageLevel;

/**
 * The options of a {@link CacheScope}. With neither consumers nor a count of uses, the scope
 * watches: one use stores nothing, and from the second it stores if that pays.
 */
public final class CacheBuilder {
  private final Dataset<?> shared;
  private final List<Dataset<?>> consumers = new ArrayList<>();
  private int uses;
  private StorageLevel level = StorageLevel.MEMORY_AND_DISK();

  private CacheBuilder(Dataset<?> shared) {
    this.shared = shared;
  }

  /** Starts the options for a Dataset that several queries may read. */
  public static CacheBuilder of(Dataset<?> shared) {
    return new CacheBuilder(checkNotNull(shared, "The shared Dataset is null. Pass a Dataset."));
  }

  /**
   * Adds Datasets that are built on the shared one, and will each be run once. Only the columns and
   * rows that they need are stored, until the last has finished. Name one twice to run it twice.
   */
  public CacheBuilder consumers(Dataset<?>... datasets) {
    for (Dataset<?> consumer : datasets) {
      checkNotNull(consumer, "Consumer %s is null. Pass a Dataset.", consumers.size() + 1);
      consumers.add(consumer);
    }
    return this;
  }

  /**
   * Declares how many actions and writes will read the shared Dataset. It is released after that
   * many. Unless consumers are named too, the first use decides which rows are stored.
   *
   * @throws IllegalArgumentException if the count is not positive
   */
  public CacheBuilder uses(int count) {
    checkArgument(count > 0, "The number of uses is %s. Give one or more.", count);
    uses = count;
    return this;
  }

  /**
   * Sets where stored rows are kept. The default is memory, spilling to disk.
   *
   * @throws IllegalArgumentException if the level stores nothing
   */
  public CacheBuilder storageLevel(StorageLevel storageLevel) {
    checkArgument(
        checkNotNull(storageLevel, "The storage level is null. Pass a StorageLevel.").isValid(),
        "The storage level %s stores nothing. Give one with memory or disk.",
        storageLevel);
    level = storageLevel;
    return this;
  }

  /**
   * Decides from the plans and opens the scope. Rows are stored by the first query to read them.
   */
  public CacheScope open() {
    Optional<String> obstacle = Obstacles.in(shared);
    if (obstacle.isPresent()) {
      return CacheScope.idle(obstacle.get());
    }
    return Guard.attempt("opening a cache scope", this::openOnPlan)
        .orElseGet(() -> CacheScope.idle("its plan could not be read; the DEBUG log says why"));
  }

  private CacheScope openOnPlan() {
    if (!CacheExtension.isLoadedIn(shared.sparkSession())) {
      return CacheScope.idle(
          "this session has no Tuned extension; add the jar before the session starts");
    }
    SharedPlan plan = SharedPlan.of(shared);
    Optional<String> obstacle =
        plan.isCached() ? Optional.of("the caller has cached it already") : plan.rules().obstacle();
    if (obstacle.isPresent()) {
      return CacheScope.idle(obstacle.get());
    }
    ReadCosts costs = new ReadCosts(plan, level);
    return CacheScope.of(
        consumers.isEmpty()
            ? new WatchingPolicy(costs, uses)
            : new NamedConsumersPolicy(costs, consumers, uses));
  }
}
