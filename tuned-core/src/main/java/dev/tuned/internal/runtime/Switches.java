package dev.tuned.internal.runtime;

import java.util.Locale;
import org.apache.spark.sql.SparkSession;

/** Reads Tuned's settings that are either on or off. */
public final class Switches {
  /** The operator's switch for all of Tuned. It is on unless set to {@code false}. */
  public static final String ENABLED = "spark.tuned.enabled";

  /** Asks for the native engine. */
  public static final String NATIVE = "spark.tuned.native";

  /** Applies the rules to every query, and not only where a helper asks. The template sets it. */
  public static final String RULES = "spark.tuned.rules.enabled";

  private Switches() {}

  /**
   * Reads a switch, in any letter case.
   *
   * @throws IllegalArgumentException if the value is neither true nor false
   */
  public static boolean isOn(String key, String value) {
    return switch (value.strip().toLowerCase(Locale.ROOT)) {
      case "true" -> true;
      case "false" -> false;
      default ->
          throw new IllegalArgumentException(
              key + " is neither true nor false: '" + value + "'. Set it to one of the two.");
    };
  }

  /**
   * Returns whether Tuned is on in this session, at this moment.
   *
   * @throws IllegalArgumentException if the switch is neither true nor false
   */
  public static boolean isEnabled(SparkSession spark) {
    return isOn(ENABLED, spark.conf().get(ENABLED, "true"));
  }

  /** A rule cannot throw for a bad value, or no {@code SET} statement could mend it. */
  static boolean rulesAreOn(SparkSession spark) {
    return isTrue(spark, ENABLED, true);
  }

  public static boolean appliesToEveryQuery(SparkSession spark) {
    return rulesAreOn(spark) && isTrue(spark, RULES, false);
  }

  /** Returns whether each rule is to be applied wherever it is right, whatever that costs. */
  public static boolean isForced(SparkSession spark) {
    return rulesAreOn(spark) && isTrue(spark, TunedKeys.FORCE_APPLY, false);
  }

  static boolean isTrue(SparkSession spark, String key, boolean otherwise) {
    return spark.conf().get(key, Boolean.toString(otherwise)).strip().equalsIgnoreCase("true");
  }

  /** Returns whether Tuned is on, and the rule is not excluded. */
  public static boolean isOn(SparkSession spark, RuleName rule) {
    return rulesAreOn(spark) && !rule.isAmong(spark.conf().get(TunedKeys.EXCLUDED, ""));
  }
}
