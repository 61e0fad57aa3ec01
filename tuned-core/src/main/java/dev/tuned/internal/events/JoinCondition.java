package dev.tuned.internal.events;

import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The shape of a condition that left Spark no key to join on. */
public enum JoinCondition {
  /** Equalities with OR between them. */
  OR,
  /** A {@code NOT IN} subquery, under which a null on either side matches everything. */
  NOT_IN,
  /** A value between two bounds. */
  RANGE,
  /** Any other, or none. */
  OTHER;

  private static final Pattern INEQUALITY = Pattern.compile(" [<>]=? ");

  /** Reads the join's line in a plan, which is all that an event log has of it. */
  static JoinCondition of(String join) {
    if (join.contains(") OR isnull((") && join.matches("(?s).*(LeftAnti|ExistenceJoin).*")) {
      return NOT_IN;
    }
    if (join.contains(") OR (")) {
      return Stream.of(join.split("\\) OR \\(", -1)).allMatch(part -> part.contains(" = "))
          ? OR
          : OTHER;
    }
    return INEQUALITY.matcher(join).results().count() >= 2 ? RANGE : OTHER;
  }
}
