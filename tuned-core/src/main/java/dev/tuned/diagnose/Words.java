package dev.tuned.diagnose;

import com.google.errorprone.annotations.FormatMethod;
import dev.tuned.size.DataSize;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** Figures and names as a report words them, in any locale. */
final class Words {
  private static final int MOST_CHARACTERS = 160;
  private static final int MOST_NAMES = 5;

  private Words() {}

  @FormatMethod
  static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  static String time(long millis) {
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

  static String time(Duration time) {
    return time(time.toMillis());
  }

  static String size(long bytes) {
    return DataSize.ofBytes(Math.max(0, bytes)).toString();
  }

  static String count(long count, String noun) {
    return format("%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  static String percent(double share) {
    return format("%.0f%%", 100 * share);
  }

  static String names(List<String> names) {
    String shown = String.join(", ", names.stream().limit(MOST_NAMES).toList());
    return shorten(shown) + (names.size() > MOST_NAMES ? ", ..." : "");
  }

  /** Returns the names as Java string literals, to paste into a call. */
  static String quoted(List<String> names) {
    return names(
        names.stream().map(name -> '"' + name.replaceAll("[\"\\\\]", "\\\\$0") + '"').toList());
  }

  static String shorten(String text) {
    return text.codePointCount(0, text.length()) <= MOST_CHARACTERS
        ? text
        : text.substring(0, text.offsetByCodePoints(0, MOST_CHARACTERS)) + "...";
  }

  /** Keeps a name from starting a log line of its own. */
  static String oneLine(String text) {
    return text.replaceAll("\\R|\\p{Cc}", " ");
  }
}
