package dev.tuned.internal.runtime;

import com.google.common.base.Splitter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The rules that make a query quicker, by the names that users see and can exclude. */
public enum RuleName {
  SHARED_SCAN("sharedScan"),
  NOT_IN("notIn"),
  RANGE_JOIN("rangeJoin"),
  OR_JOIN("orJoin"),
  JOIN_ORDER("joinOrder"),
  EARLY_DISTINCT("earlyDistinct"),
  EXPAND_AGGREGATE("expandAggregate"),
  EARLY_AGGREGATE("earlyAggregate"),
  WINDOW_TOTAL("windowTotal"),
  RUNTIME_FILTER("runtimeFilter"),
  SKEW_JOIN("skewJoin"),
  BROADCAST_GUARD("broadcastGuard"),
  HASH_JOIN("hashJoin"),
  DECIMAL_SUMS("decimalSums"),
  FULL_FILES("fullFiles"),
  SIZED_WRITE("sizedWrite"),
  NATIVE_DELTA("nativeDelta"),
  DELTA_LOG("deltaLog"),
  JOIN_SKIPPING("joinSkipping"),
  MERGE_SKIPPING("mergeSkipping");

  private static final Splitter COMMAS = Splitter.on(',').trimResults().omitEmptyStrings();

  private final String label;

  RuleName(String label) {
    this.label = label;
  }

  /** Finds a rule by its name, in any letter case and with or without hyphens or spaces. */
  static Optional<RuleName> of(String typed) {
    String bare = typed.replaceAll("[-_\\s]", "");
    return Arrays.stream(values()).filter(rule -> rule.label.equalsIgnoreCase(bare)).findFirst();
  }

  static List<String> split(String names) {
    return COMMAS.splitToList(names);
  }

  boolean isAmong(String names) {
    return split(names).stream().anyMatch(typed -> of(typed).equals(Optional.of(this)));
  }

  @Override
  public String toString() {
    return label;
  }
}
