package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Failures;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.types.StringType;

/** The expressions that Spark's optimizer turns into another constant for each query. */
final class Clock {
  private static final Pattern RELATIVE_DAY = Pattern.compile("(?i)now|today|tomorrow|yesterday");

  private Clock() {}

  /** Returns whether this one node reads the time, or the session's user or database. */
  static boolean isReadBy(Expression node) {
    if (node instanceof Cast cast && cast.dataType().typeName().matches("date|timestamp.*")) {
      Expression value = cast.child();
      return value.dataType() instanceof StringType
          ? value.foldable()
              && !Failures.canFail(value)
              && RELATIVE_DAY.matcher(String.valueOf(value.eval(null))).find()
          : value.dataType().typeName().startsWith("time(");
    }
    return !(node instanceof PlanExpression)
        && readsWithin(node)
        && Plans.children(node).stream().noneMatch(Clock::readsWithin);
  }

  /**
   * Replaces a reading of the clock by a value that the optimizer can tell nothing about. Each kind
   * of reading gets a negative position of its own, or today would be taken to equal yesterday.
   */
  static Expression hide(Expression node) {
    return isReadBy(node)
        ? new BoundReference(node.semanticHash() | Integer.MIN_VALUE, node.dataType(), true)
        : node;
  }

  static boolean isHidden(Expression node) {
    return node instanceof BoundReference reference && reference.ordinal() < 0;
  }

  private static boolean readsWithin(Expression node) {
    return node.containsPattern(TreePattern.CURRENT_LIKE());
  }
}
