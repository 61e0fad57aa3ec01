package dev.tuned.internal.reuse.reads;

import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.HigherOrderFunction;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Rough costs of values and expressions for one row. See {@link PlanCost}. */
final class ExpressionCosts {
  static final String USER_CODE = "user code";
  static final String PARSING = "parsing";

  /** User code cannot be seen into. It is taken to be costly, as the caller asked for a cache. */
  static final double USER_CALL = 2_000;

  private static final double COSTLY_CALL = 600;
  private static final double CALL_PER_CELL = 40;
  private static final double STEP_PER_CELL = 8;
  private static final Pattern PARSERS =
      Pattern.compile(
          "Json|Csv|Xml|XPath|Avro|Protobuf|Variant|RegExp|RLike|StringSplit$|StringToMap|Parse"
              + "|To(Unix)?Timestamp|^UnixTimestamp|GetTimestamp|DateFormat|FromUnixTime|ToNumber");
  private static final Pattern HEAVY =
      Pattern.compile("^(Sha\\d|Md5|Aes.*|Levenshtein|Sentences|FormatString|FormatNumber)$");

  private ExpressionCosts() {}

  /** Returns why this one node is costly, if it is. */
  static Optional<String> causeOf(Expression node) {
    String name = node.nodeName();
    if (node.foldable()) {
      return Optional.empty();
    }
    if (node instanceof UserDefinedExpression || name.contains("FunctionExpression")) {
      return Optional.of(USER_CODE);
    }
    if (PARSERS.matcher(name).find()) {
      return Optional.of(PARSING);
    }
    return node instanceof HigherOrderFunction || HEAVY.matcher(name).matches()
        ? Optional.of("costly functions")
        : Optional.empty();
  }

  /** Returns the cost of this one node, without its arguments. */
  static double of(Expression node) {
    if (node.foldable()
        || node instanceof Attribute
        || node instanceof Alias
        || node instanceof GetStructField) {
      return 0;
    }
    Optional<String> cause = causeOf(node);
    if (cause.isPresent()) {
      double call = cause.get().equals(USER_CODE) ? USER_CALL : COSTLY_CALL;
      return call + CALL_PER_CELL * cells(node.dataType());
    }
    boolean convertsText =
        node instanceof Cast cast && cast.child().dataType() instanceof StringType;
    return convertsText ? CALL_PER_CELL : 1 + STEP_PER_CELL * (cells(node.dataType()) - 1);
  }

  /** Returns the width of a value, where a number counts one. */
  static double cells(DataType type) {
    if (type instanceof StructType struct) {
      double cells = 2;
      for (StructField field : struct.fields()) {
        cells += cells(field.dataType());
      }
      return cells;
    }
    if (type instanceof ArrayType || type instanceof MapType) {
      return 16;
    }
    boolean varies =
        type instanceof StringType
            || type instanceof BinaryType
            || (type instanceof DecimalType decimal && decimal.precision() > 18);
    return varies ? 3 : 1;
  }
}
