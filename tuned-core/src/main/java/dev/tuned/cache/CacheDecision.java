package dev.tuned.cache;

import dev.tuned.decision.Decision;
import java.util.List;

/**
 * Whether a scope stores its Dataset, and why.
 *
 * @param columns the columns that are stored
 */
public record CacheDecision(Action action, List<String> columns, String reason)
    implements Decision {

  /** What a scope does with its Dataset. */
  public enum Action {
    /** It is computed once and stored. */
    STORE,
    /** Each use computes it, as in plain Spark. */
    RECOMPUTE,
    /** It has been used once at most, and the next use decides. */
    WATCH
  }

  /** Copies the columns. */
  public CacheDecision {
    columns = List.copyOf(columns);
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public static CacheDecision recompute(String reason) {
    return new CacheDecision(Action.RECOMPUTE, List.of(), reason);
  }

  /** Returns whether the Dataset is stored. */
  public boolean stores() {
    return action == Action.STORE;
  }

  @Override
  public String helper() {
    return "cacheIfReused";
  }

  @Override
  public String choice() {
    int count = columns.size();
    return stores() ? "STORE " + count + (count == 1 ? " column" : " columns") : action.name();
  }
}
