package dev.tuned.internal.events.log;

import dev.tuned.internal.events.ExpressionNames;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Names the columns in a logged plan. Its text has literals without quotes, and a column may be
 * named after a value. So a name is shown only if a scan reads it or the user gave it as an alias.
 */
final class LoggedColumns {
  private static final int MAX_KEYS = 64;
  private static final String NAME = "[\\p{L}_][\\p{L}\\p{N}_ ]{0,127}";
  private static final Pattern COLUMN = Pattern.compile("(" + NAME + ")#\\d+L?");
  private static final Pattern REFERENCE =
      Pattern.compile("(?<![\\p{L}\\p{N}_])([\\p{L}\\p{N}_]++)#\\d");
  private static final Pattern ALIAS = Pattern.compile("(?s)(.*) AS " + COLUMN.pattern());

  private final Set<String> names = new HashSet<>(Set.of("id"));

  /** Notes the names that a node brings into the plan. Spark folds literals into local rows. */
  void learn(String name, String text) {
    if (name.endsWith("Scan") && !name.matches("InMemory.*|Local.*")) {
      names.addAll(outputOf(text));
    } else if (name.equals("Project")) {
      for (String item : PlanText.listAfter("[", text)) {
        Matcher alias = ALIAS.matcher(item);
        if (alias.matches() && isUsersAlias(alias.group(1), alias.group(2))) {
          names.add(alias.group(2));
        }
      }
    }
  }

  /** Spark names a literal, a map's entry and a pivoted column after the value. */
  private static boolean isUsersAlias(String expression, String alias) {
    return !alias.startsWith("_")
        && !expression.contains("__pivot_")
        && !REFERENCE.matcher(expression).replaceAll("").contains(alias);
  }

  /** Returns the columns that a scan lists. A JDBC scan has its query before them. */
  static List<String> outputOf(String scan) {
    int afterQuery = Math.max(0, scan.lastIndexOf("[numPartitions=") + 1);
    return PlanText.listAfter("[", scan.substring(afterQuery)).stream()
        .map(COLUMN::matcher)
        .filter(Matcher::matches)
        .map(column -> column.group(1))
        .toList();
  }

  /** Returns the known columns that an expression refers to. */
  List<String> in(String expression) {
    return REFERENCE
        .matcher(expression)
        .results()
        .map(match -> match.group(1))
        .filter(names::contains)
        .distinct()
        .toList();
  }

  List<String> keys(List<String> expressions) {
    return expressions.stream()
        .filter(key -> !key.startsWith("... "))
        .limit(MAX_KEYS)
        .map(this::key)
        .toList();
  }

  private String key(String expression) {
    Matcher column = COLUMN.matcher(expression);
    if (column.matches()) {
      return names.contains(column.group(1)) ? column.group(1) : ExpressionNames.COMPUTED;
    }
    return ExpressionNames.expressionOf(in(expression));
  }
}
