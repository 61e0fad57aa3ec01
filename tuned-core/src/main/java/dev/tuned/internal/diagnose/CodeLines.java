package dev.tuned.internal.diagnose;

import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the user's line of code in a stack trace. */
public final class CodeLines {
  private static final Pattern LIBRARY_FRAME =
      Pattern.compile(
          "^(?:[^/(]*/+)*(?:javax?\\.|jdk\\.|sun\\.|scala\\.|py4j\\.|io\\.delta\\."
              + "|org\\.apache\\.(?:spark\\.(?!examples)|comet\\.)|org\\.sparkproject\\."
              + "|dev\\.tuned\\.(?:shaded\\.|internal\\."
              + "|(?:(?:cache|decision|delta|diagnose|join|partition|session|size|spark)\\.)?[A-Z]))");

  /** A job can set its call site to any text, so only the name of a source file counts. */
  private static final Pattern POSITION =
      Pattern.compile(
          "(?:[\\p{L}\\p{N}_$-]++\\.(?:java|scala|sc|kts?|groovy|clj|py|R)|<(?:console|stdin)>)"
              + ":\\d+(?=\\)?$)");

  private CodeLines() {}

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
