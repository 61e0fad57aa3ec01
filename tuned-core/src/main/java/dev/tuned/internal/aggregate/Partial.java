package dev.tuned.internal.aggregate;

import dev.tuned.internal.plan.Expressions;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * A sum, a minimum or a maximum. Each can be taken over parts of a group first, and then over the
 * results of the parts. No value is so large that a sum of it could overflow and throw.
 */
record Partial(Kind kind, Expression value) {
  enum Kind {
    SUM,
    MIN,
    MAX
  }

  /** Counts the rows. */
  static Partial rows() {
    return new Partial(Kind.SUM, Expressions.literal(1));
  }

  /** Returns whether a minimum or maximum of the type fits a hash aggregate. Others take a sort. */
  static boolean hasExtremes(DataType type) {
    return UnsafeRow.isMutable(type);
  }

  Partial of(Expression other) {
    return new Partial(kind, other);
  }

  /**
   * Returns the call of the function on any input. Booleans are compared as ints: the native engine
   * would keep an object for each group, and be many times slower.
   */
  Expression call(Expression input) {
    if (input.dataType() instanceof BooleanType) {
      return Expressions.cast(
          call(Expressions.cast(input, DataTypes.IntegerType)), DataTypes.BooleanType);
    }
    AggregateFunction function =
        switch (kind) {
          case SUM -> new Sum(input);
          case MIN -> new Min(input);
          case MAX -> new Max(input);
        };
    return function.toAggregateExpression();
  }

  DataType type() {
    return call(value).dataType();
  }

  /** Returns the result for a part that is one row. */
  Expression ofOneRow() {
    return Expressions.cast(value, type());
  }
}
