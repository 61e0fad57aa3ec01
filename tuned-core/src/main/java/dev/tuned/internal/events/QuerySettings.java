package dev.tuned.internal.events;

import dev.tuned.internal.runtime.Switches;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.apache.spark.network.util.JavaUtils;

/**
 * The settings under which a query runs, chiefly those of adaptive query execution (AQE).
 *
 * @param ownBroadcastLimit whether the job has set the size up to which Spark broadcasts
 * @param tuned whether Tuned's rules see every query, as in its session
 */
public record QuerySettings(
    boolean adaptive,
    boolean skewJoin,
    long skewThresholdBytes,
    boolean ownBroadcastLimit,
    boolean tuned) {
  /** The one default that Spark does not check against a setting's type. */
  private static final String UNSET = "<undefined>";

  /** The switch of AQE. */
  public static final String ADAPTIVE = "spark.sql.adaptive.enabled";

  /** The switch of AQE's splitting of skewed joins. */
  public static final String SKEW_JOIN = "spark.sql.adaptive.skewJoin.enabled";

  /** The size under which AQE splits no partition. */
  public static final String SKEW_THRESHOLD =
      "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes";

  /** Reads the settings through a look-up that takes a key and its default. */
  public static QuerySettings from(BinaryOperator<String> settings) {
    return new QuerySettings(
        Boolean.parseBoolean(settings.apply(ADAPTIVE, "true").strip()),
        Boolean.parseBoolean(settings.apply(SKEW_JOIN, "true").strip()),
        JavaUtils.byteStringAsBytes(settings.apply(SKEW_THRESHOLD, "256MB")),
        Stream.of("spark.sql.", "spark.sql.adaptive.")
            .anyMatch(
                prefix ->
                    !settings.apply(prefix + "autoBroadcastJoinThreshold", UNSET).equals(UNSET)),
        Boolean.parseBoolean(settings.apply(Switches.RULES, "false").strip())
            && Boolean.parseBoolean(settings.apply(Switches.ENABLED, "true").strip()));
  }
}
