package dev.tuned.internal.plan;

import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnixDate;
import org.apache.spark.sql.catalyst.expressions.UnixMicros;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;

/** Puts numbers, dates and timestamps on one scale. */
public final class Numbers {
  private Numbers() {}

  /** Returns a double that never falls as the value rises, or nothing for any other type. */
  public static Optional<Expression> of(Expression value) {
    DataType type = value.dataType();
    if (type instanceof NumericType) {
      return Optional.of(Expressions.cast(value, DataTypes.DoubleType));
    }
    if (type instanceof DateType) {
      return of(new UnixDate(value));
    }
    return type instanceof TimestampType || type instanceof TimestampNTZType
        ? of(new UnixMicros(Expressions.cast(value, DataTypes.TimestampType)))
        : Optional.empty();
  }
}
