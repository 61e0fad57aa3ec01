package dev.tuned.internal.runtime;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.network.util.JavaUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The settings that Tuned has, so that a mistyped one is named and not silently ignored. */
public final class TunedKeys {
  /** The bytes that the hash tables of one task may take together. */
  public static final String TABLE_LIMIT = "spark.tuned.hashJoin.tableLimit";

  /** The bytes that the broadcasts of all running queries may take together. */
  public static final String BROADCAST_LIMIT = "spark.tuned.hashJoin.broadcastLimit";

  /** Adds decimals as longs where this is {@code true}. */
  public static final String DECIMAL_SUMS = "spark.tuned.decimalSums.enabled";

  /** The names of the rules to leave out, with commas between them. */
  public static final String EXCLUDED = "spark.tuned.rules.excluded";

  /** For tests: applies each rule wherever it is right, whatever that costs. */
  public static final String FORCE_APPLY = "spark.tuned.rules.forceApply";

  /** The folder, on any of Hadoop's file systems, that gets the application's report. */
  public static final String REPORT_DIR = "spark.tuned.report.dir";

  private static final Logger LOG = LoggerFactory.getLogger(TunedKeys.class);
  private static final String PREFIX = "spark.tuned.";
  private static final List<String> SWITCHES =
      List.of(Switches.ENABLED, Switches.NATIVE, Switches.RULES, FORCE_APPLY, DECIMAL_SUMS);
  private static final List<String> SIZES = List.of(TABLE_LIMIT, BROADCAST_LIMIT);
  private static final int MAX_REPORTED = 100;
  private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

  private TunedKeys() {}

  /** Returns what is wrong with a setting that is meant for Tuned, and the remedy. */
  public static Optional<String> problemWith(String key, String value) {
    String typed = key.strip().toLowerCase(Locale.ROOT);
    if (!typed.startsWith(PREFIX)
        || key.startsWith(TemplateSwitch.RECORD)
        || key.equals(REPORT_DIR)) {
      return Optional.empty();
    }
    if (SWITCHES.contains(key)) {
      return Guard.attempt(key, () -> Switches.isOn(key, value)).isPresent()
          ? Optional.empty()
          : Optional.of("'" + value + "' is neither true nor false; set it to one of the two");
    }
    if (SIZES.contains(key)) {
      return Guard.attempt(key, () -> JavaUtils.byteStringAsBytes(value)).isPresent()
          ? Optional.empty()
          : Optional.of("'" + value + "' is no size; give one such as 64m");
    }
    if (key.equals(EXCLUDED)) {
      return RuleName.split(value).stream()
          .filter(rule -> RuleName.of(rule).isEmpty())
          .findFirst()
          .map(
              rule -> "there is no rule '" + rule + "'; choose from " + List.of(RuleName.values()));
    }
    return Stream.of(SWITCHES, SIZES, List.of(EXCLUDED, REPORT_DIR))
        .flatMap(List::stream)
        .min(Comparator.comparing(known -> distance(typed, known.toLowerCase(Locale.ROOT))))
        .map(nearest -> "Tuned has no such setting; the nearest is " + nearest);
  }

  private static int distance(String one, String other) {
    return LevenshteinDistance.getDefaultInstance().apply(one, other);
  }

  /** Notes that any problem with the setting has been reported, and returns whether it is new. */
  public static boolean reported(String key, String value) {
    return problemWith(key, value).isPresent()
        && REPORTED.size() < MAX_REPORTED
        && REPORTED.add(key);
  }

  /** Warns once of each mistake among a live session's settings. */
  static void warnOfMistakes(Map<String, String> settings) {
    settings.forEach(
        (key, value) -> {
          if (reported(key, value)) {
            String message = "No effect from " + key + ": " + problemWith(key, value).orElseThrow();
            LOG.warn("{}.", message.replaceAll("\\R|\\p{Cntrl}", " "));
          }
        });
  }
}
