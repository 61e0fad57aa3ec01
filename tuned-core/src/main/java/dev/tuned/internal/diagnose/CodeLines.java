package dev.tuned.internal.diagnose;

import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the user's line of code in a stack trace. */
public final class CodeLines {
  private static final Pattern LIBRARY_FRAME =
      Pattern.compile(
          "^(?:[^/(]*/+)*(?:javax?\\.|jdk\\.|sun\\.|scala\\.|py4j\\.|io\\.delta\\.|com\\.(?:databricks|nvidia\\.spark)\\."
              + "|org\\.apache\\.(?:spark\\.(?!examples)|comet\\.|iceberg\\.)|org\\.sparkproject\\."
              + "|dev\\.tuned\\.(?:shaded\\.|internal\\."
              + "|(?:(?:cache|decision|delta|diagnose|join|partition|session|size|spark)\\.)?[A-Z]))");

  /** A job can set its call site to any text, so only the name of a source file counts. */
  private static final Pattern POSITION =
      Pattern.compile(
          "(?:[\\p{L}\\p{N}_$-]++\\.(?:java|scala|sc|kts?|groovy|clj|py|R)|<(?:console|stdin)>)"
              + ":\\d+(?=\\)?$)");

  private static final Pattern CALL =
      Pattern.compile("org\\.apache\\.spark\\.(?!sql\\.delta\\.)[\\w.]*?(\\w+)\\$?\\.(\\w+)\\(");

  private CodeLines() {}

  /** Returns the method of Spark's in a call site, such as {@code count} or {@code read.csv}. */
  public static String callIn(String callSite) {
    Matcher call = CALL.matcher(callSite);
    if (!call.lookingAt()) {
      return "";
    }
    return switch (call.group(1)) {
      case "DataFrameReader" -> "read." + call.group(2);
      case "DataFrameWriter", "DataFrameWriterV2" -> "write." + call.group(2);
      default -> call.group(2);
    };
  }

  /** Returns whether Delta made the call. */
  public static boolean isDeltas(String callSite) {
    return callSite.startsWith("org.apache.spark.sql.delta.");
  }

  /** Returns the line that called into Tuned, such as {@code Orders.java:42}. */
  public static String ofCaller() {
    return StackWalker.getInstance()
        .walk(frames -> firstOfUser(frames.map(frame -> frame.toStackTraceElement().toString())));
  }

  /** Returns the user's line in one of Spark's call sites, or nothing if it has none. */
  public static String in(String callSite) {
    return firstOfUser(callSite.lines());
  }

  private static String firstOfUser(Stream<String> frames) {
    return frames
        .filter(LIBRARY_FRAME.asPredicate().negate())
        .flatMap(frame -> POSITION.matcher(frame).results())
        .map(MatchResult::group)
        .findFirst()
        .map(Words::shorten)
        .orElse("");
  }
}
