package dev.tuned.internal.diagnose;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Labels jobs and caches in a report's own words. Their descriptions and names are free text: SQL,
 * command lines, paths and partition values. No pattern can find every secret in that, so a report
 * repeats none of it, and says only what kind of work it recognizes.
 */
public final class Labels {
  private static final String TUNED = "Tuned";
  private static final String DELTA = "Delta";

  /** The label of the step in which a MERGE looks for the files to rewrite. */
  public static final String FINDING_MATCHES =
      DELTA + ": MERGE operation - scanning files for matches";

  /** The label of a job that lists files. */
  public static final String LISTING = "Listing leaf files and directories";

  private static final String OPTIMIZING = DELTA + ": Optimizing files";
  private static final Pattern OPTIMIZE = Pattern.compile("<br/>Optimizing \\d+ files");
  private static final Pattern BATCH = Pattern.compile("runId = [\\w-]+\\sbatch = (\\d{1,18})\\b");
  private static final List<String> TUNEDS_STEPS =
      List.of("sampling", "reading footers", "measuring skew", "weighing a broadcast");
  private static final List<String> DELTAS_STEPS =
      List.of(
          "MERGE operation - materialize source",
          "MERGE operation - scanning files for matches",
          "MERGE operation",
          "UPDATE operation",
          "DELETE operation");
  private static final List<String> STEPS_ON_THE_LOG =
      List.of("Compute snapshot", "Filtering files for query");

  private static final Pattern TUNEDS_CACHE = Pattern.compile("Tuned cacheIfReused \\d+");
  private static final Pattern TABLES_CACHE = Pattern.compile("In-memory table [\\w.`]{1,128}");

  /** Spark names the RDD of a cached DataFrame after its plan, literals included. */
  private static final Pattern PLAN = Pattern.compile("\\n|#\\d+|^.{1000}");

  private Labels() {}

  /** Returns the label of a job with this description. It is empty for a job of the user's. */
  public static String ofJob(String description) {
    if (OPTIMIZE.matcher(description).find()) {
      return OPTIMIZING;
    }
    if (description.startsWith(TUNED + ": ")) {
      return withStep(TUNED, TUNEDS_STEPS, description);
    }
    if (description.startsWith(DELTA + ": ") || description.startsWith("MERGE operation - ")) {
      String onTheLog = withStep(DELTA, STEPS_ON_THE_LOG, description);
      return onTheLog.equals(DELTA) ? withStep(DELTA, DELTAS_STEPS, description) : onTheLog;
    }
    Matcher batch = BATCH.matcher(description);
    if (batch.find()) {
      return "batch " + batch.group(1);
    }
    return description.startsWith(LISTING) ? LISTING : "";
  }

  /** Returns whose a job with this description is. */
  public static Owner ownerOf(String description) {
    String label = ofJob(description);
    if (!label.startsWith(DELTA)) {
      return label.startsWith(TUNED) ? Owner.TUNED : Owner.USER;
    }
    if (STEPS_ON_THE_LOG.stream().anyMatch(label::endsWith)) {
      return Owner.DELTA_LOG;
    }
    return DELTAS_STEPS.stream().anyMatch(label::endsWith) ? Owner.DELTA_COMMAND : Owner.DELTA;
  }

  public static String ofCache(String rddName) {
    Matcher tuneds = TUNEDS_CACHE.matcher(rddName);
    if (tuneds.find()) {
      return tuneds.group();
    }
    if (TABLES_CACHE.matcher(rddName).matches()) {
      return rddName;
    }
    return PLAN.matcher(rddName).find() ? "DataFrame" : "RDD";
  }

  private static String withStep(String owner, List<String> steps, String description) {
    return steps.stream()
        .filter(description::contains)
        .findFirst()
        .map(step -> owner + ": " + step)
        .orElse(owner);
  }
}
