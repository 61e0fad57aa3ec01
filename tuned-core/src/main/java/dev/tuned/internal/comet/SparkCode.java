package dev.tuned.internal.comet;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.types.ObjectType;

/**
 * Has an expression computed by Spark's own code while its operator stays in Comet.
 *
 * <p>Comet cannot call a Java method natively. It hands a call of one of Spark's own, with all its
 * arguments, to the code that Spark generates. Where it cannot, it leaves the operator to Spark.
 * Either way, an expression that is passed through {@code InternalRow.copyValue}, which gives the
 * value that it is given, has Spark's values and errors.
 */
final class SparkCode {
  private static final Object ROWS = InternalRow$.MODULE$;
  private static final Expression TARGET = new Literal(ROWS, new ObjectType(ROWS.getClass()));

  private SparkCode() {}

  static Expression computing(Expression value) {
    boolean propagateNull = true;
    boolean returnNullable = false;
    return CaseClass.INVOKE.create(
        TARGET,
        "copyValue",
        value.dataType(),
        Scala.seq(List.of(value)),
        Scala.seq(List.of()),
        propagateNull,
        returnNullable);
  }

  static boolean isCall(Expression node) {
    return node instanceof Invoke call && call.targetObject().equals(TARGET);
  }
}
