package dev.tuned.internal.aggregate;

import static dev.tuned.internal.plan.Expressions.literal;

import dev.tuned.internal.plan.Expressions;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BitwiseAnd;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.ShiftRight;
import org.apache.spark.sql.types.DataTypes;

/** Cuts a long into parts of 21 bits, whose sums fit a long for 2<sup>42</sup> rows. */
final class LongParts {
  static final int BITS = 21;

  private static final long MASK = (1L << BITS) - 1;

  private LongParts() {}

  /** Returns one part as an int. The highest keeps the sign, and all the bits that are left. */
  static Expression part(Expression value, int part, int parts) {
    Expression shifted = new ShiftRight(value, literal(part * BITS));
    return Expressions.cast(
        part == parts - 1 ? shifted : new BitwiseAnd(shifted, literal(MASK)),
        DataTypes.IntegerType);
  }

  /**
   * Returns the sum of longs from the sums of their three parts. Under ANSI mode it overflows only
   * if the sum itself does.
   */
  static Expression sum(Expression value, UnaryOperator<Expression> sumOf) {
    List<Expression> sums =
        IntStream.range(0, 3).mapToObj(it -> sumOf.apply(part(value, it, 3))).toList();
    Expression carry = new ShiftRight(sums.get(0), literal(BITS));
    Expression high =
        new Add(new Multiply(sums.get(2), literal(1L << BITS)), new Add(sums.get(1), carry));
    return new Add(
        new Multiply(high, literal(1L << BITS)), new BitwiseAnd(sums.get(0), literal(MASK)));
  }
}
