package dev.tuned.internal.events.log;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Takes apart the text of a plan's node, such as {@code SortMergeJoin [a#1], [b#2], Inner}. */
final class PlanText {
  private PlanText() {}

  /** Splits at the commas that no bracket encloses. */
  static List<String> split(String text) {
    List<String> items = new ArrayList<>();
    int depth = 0;
    int start = 0;
    for (int at = 0; at < text.length(); at++) {
      depth += nesting(text.charAt(at));
      if (depth == 0 && text.charAt(at) == ',') {
        items.add(text.substring(start, at).strip());
        start = at + 1;
      }
    }
    items.add(text.substring(start).strip());
    items.removeIf(String::isEmpty);
    return items;
  }

  /**
   * Returns the items of the first list whose opening ends in this text, such as {@code keys=[}.
   */
  static List<String> listAfter(String opening, String text) {
    int found = text.indexOf(opening);
    if (found < 0) {
      return List.of();
    }
    int start = found + opening.length();
    int end = start;
    for (int depth = 1; end < text.length(); end++) {
      depth += nesting(text.charAt(end));
      if (depth == 0) {
        break;
      }
    }
    return split(text.substring(start, end));
  }

  /**
   * Returns the items of each of a node's arguments that is a list. Spark leaves out empty ones.
   */
  static List<List<String>> lists(String node) {
    return split(node.substring(node.indexOf(' ') + 1)).stream()
        .filter(argument -> argument.startsWith("["))
        .map(argument -> listAfter("[", argument))
        .toList();
  }

  /** Returns the first group of the first match. */
  static Optional<String> find(Pattern pattern, String text) {
    return pattern.matcher(text).results().findFirst().map(match -> match.group(1));
  }

  private static int nesting(char character) {
    return switch (character) {
      case '(', '[' -> 1;
      case ')', ']' -> -1;
      default -> 0;
    };
  }
}
