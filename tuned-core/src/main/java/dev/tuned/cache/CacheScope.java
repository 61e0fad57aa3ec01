package dev.tuned.cache;

import dev.tuned.internal.reuse.CachePolicy;
import dev.tuned.internal.reuse.OpenPlan;
import dev.tuned.internal.reuse.OpenPlans;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * While this is open, queries on the shared Dataset read stored rows, if storing pays. They need no
 * change, and may run on any thread. Open it in a {@code try}-with-resources statement.
 */
public final class CacheScope implements AutoCloseable {
  private final Supplier<CacheReport> report;
  private final Runnable release;
  private final AtomicBoolean closed = new AtomicBoolean();

  private CacheScope(Supplier<CacheReport> report, Runnable release) {
    this.report = report;
    this.release = release;
  }

  static CacheScope idle(String reason) {
    CacheDecision decision = Decisions.announce(CacheDecision.recompute(reason));
    CacheReport nothing = new CacheReport(decision, DataSize.ZERO, 0, List.of());
    return new CacheScope(() -> nothing, () -> {});
  }

  static CacheScope of(CachePolicy policy) {
    OpenPlan plan = OpenPlans.join(policy);
    return new CacheScope(() -> plan.holder().report(policy), () -> OpenPlans.leave(plan, policy));
  }

  /** Returns the latest decision. It can change as the scope sees its uses and its inputs. */
  public CacheDecision decision() {
    return report().decision();
  }

  /** Returns the decision, the bytes stored and the hits so far. */
  public CacheReport report() {
    return report.get();
  }

  /**
   * Releases what this scope stored, unless another open scope shares it. The caller's own caches
   * stay, and the Datasets stay usable. It throws nothing, and a second call does nothing.
   */
  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      // An interrupted job must still free its storage, and stay interrupted.
      boolean interrupted = Thread.interrupted();
      try {
        release.run();
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }
  }

  @Override
  public String toString() {
    return report().toString();
  }
}
