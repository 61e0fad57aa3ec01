package dev.tuned.internal.diagnose;

import com.google.errorprone.annotations.FormatMethod;
import dev.tuned.size.DataSize;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;

/** Figures and names as a report words them, in any locale. */
public final class Words {
  private static final int MOST_CHARACTERS = 160;
  private static final int MOST_NAMES = 5;

  private static final DateTimeFormatter DATE =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm 'UTC'", Locale.ROOT).withZone(ZoneOffset.UTC);

  private Words() {}

  @FormatMethod
  public static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  public static String time(long millis) {
    if (millis < 1_000) {
      return millis + " ms";
    }
    if (millis < 120_000) {
      return format("%.1f s", millis / 1e3);
    }
    return millis < 7_200_000
        ? format("%.1f min", millis / 60e3)
        : format("%.1f h", millis / 3_600e3);
  }

  public static String time(Duration time) {
    return time(time.toMillis());
  }

  public static String date(Instant time) {
    return DATE.format(time);
  }

  public static String size(long bytes) {
    return DataSize.ofBytes(Math.max(0, bytes)).toString();
  }

  public static String count(long count, String noun) {
    return format("%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  public static String percent(double share) {
    return format("%.0f%%", 100 * share);
  }

  public static String names(List<String> names) {
    String shown = String.join(", ", names.stream().limit(MOST_NAMES).toList());
    return shorten(shown) + (names.size() > MOST_NAMES ? ", ..." : "");
  }

  /** Returns the names as Java string literals, to paste into a call. */
  public static String quoted(List<String> names) {
    return names(
        names.stream().map(name -> '"' + name.replaceAll("[\"\\\\]", "\\\\$0") + '"').toList());
  }

  public static String shorten(String text) {
    return text.codePointCount(0, text.length()) <= MOST_CHARACTERS
        ? text
        : text.substring(0, text.offsetByCodePoints(0, MOST_CHARACTERS)) + "...";
  }

  /** Keeps a name from starting a log line of its own. */
  public static String oneLine(String text) {
    return text.replaceAll("\\R|\\p{Cc}", " ");
  }
}
