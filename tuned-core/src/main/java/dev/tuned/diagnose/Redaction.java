package dev.tuned.diagnose;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/**
 * Masks what free text, such as a job's description, should not carry into a report.
 *
 * @param configured the patterns of Spark's own redaction settings
 */
record Redaction(List<Pattern> configured) {
  private static final String MASK = "***";
  private static final int MOST_EXAMINED = 2_000;
  private static final Pattern NAMED_SECRET =
      Pattern.compile(
          "((?:secret|passw(?:or)?d|pwd|token|credential|signature|\\bsig|authorization"
              + "|(?:access|account|api|private)[._-]?key)[\\w.-]{0,40}[\"']?\\s*[=:]\\s*"
              + "|\\bbearer\\s+)(?:(?:bearer|basic)\\s+)?(?:\"[^\"]*\"?|'[^']*'?|[^\\s&;]+)",
          Pattern.CASE_INSENSITIVE);
  private static final Pattern USER_IN_URL = Pattern.compile("(?<=://|:thin:)\\S+(?=@)");
  private static final Pattern VALUE_IN_PATH = Pattern.compile("(?<=/)([\\w.-]{1,64}=)[^/\\s]+");
  private static final Pattern SQL =
      Pattern.compile(
          "\\b(?:select\\b.*\\bfrom|select\\s+['\"\\d]|insert\\s+(?:into|overwrite)|merge\\s+into"
              + "|update\\b.*\\bset|delete\\s+from|(?:create|replace|alter)\\b.*\\b(?:table|view)"
              + "|optimize\\b.*\\bwhere)",
          Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
  private static final Pattern SQL_LITERAL =
      Pattern.compile("(['\"])(?:(?!\\1)[^\\\\]|\\\\.)*+\\1?|\\b\\d[\\w.]*", Pattern.DOTALL);

  /** Spark names the RDD of a cached DataFrame after its plan, literals included. */
  private static final Pattern PLAN = Pattern.compile("\\n|#\\d+L?\\b.*[\\])]|^.{1000}");

  static Redaction of(SparkSession spark) {
    return new Redaction(
        Stream.of("spark.redaction.string.regex", "spark.sql.redaction.string.regex")
            .flatMap(key -> Stream.ofNullable(spark.conf().get(key, null)))
            .map(Pattern::compile)
            .toList());
  }

  String text(String text) {
    String masked = text;
    for (Pattern pattern : configured) {
      masked = pattern.matcher(masked).replaceAll(MASK);
    }
    masked = masked.substring(0, Math.min(masked.length(), MOST_EXAMINED));
    if (SQL.matcher(masked).find() || text.length() > MOST_EXAMINED) {
      masked = SQL_LITERAL.matcher(masked).replaceAll("?");
    }
    masked = USER_IN_URL.matcher(masked).replaceAll(MASK);
    masked = VALUE_IN_PATH.matcher(masked).replaceAll("$1" + MASK);
    masked = NAMED_SECRET.matcher(masked).replaceAll("$1" + MASK);
    return Words.shorten(Words.oneLine(masked).strip());
  }

  String cacheName(String rddName) {
    return PLAN.matcher(rddName).find() ? "DataFrame" : text(rddName);
  }
}
