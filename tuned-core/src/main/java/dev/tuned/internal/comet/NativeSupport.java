package dev.tuned.internal.comet;

import com.google.common.base.Utf8;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Failures;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Abs;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.SpecialFrameBoundary;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression;
import org.apache.spark.sql.catalyst.expressions.UnaryMinus;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Tells which expressions Comet's native code answers as Spark does. It lists those that are known
 * to agree, so one that it does not know is computed by Spark's code.
 */
final class NativeSupport {
  private static final Set<String> EXACT =
      Failures.names(
          """
          AttributeReference Literal ScalarSubquery DynamicPruningSubquery DynamicPruningExpression
          And Or Not IsNull IsNotNull IsNaN AtLeastNNonNulls In InSet If CaseWhen Coalesce
          EqualTo EqualNullSafe LessThan LessThanOrEqual GreaterThan GreaterThanOrEqual
          Add Subtract Multiply Divide Remainder IntegralDivide UnaryMinus Abs Sqrt Floor Ceil
          Least Greatest UnscaledValue MakeDecimal CheckOverflow
          BitwiseAnd BitwiseOr BitwiseXor BitwiseNot ShiftLeft ShiftRight ShiftRightUnsigned
          StartsWith EndsWith Contains Like RLike Length OctetLength Substring Concat ConcatWs
          StringTrim StringTrimLeft StringTrimRight StringReplace
          DateDiff DateAdd DateSub
          Murmur3Hash XxHash64 Md5 Sha1 Hex BloomFilterMightContain
          GetStructField GetArrayStructFields GetArrayItem CreateNamedStruct CreateArray Size
          KnownNotNull KnownNullable KnownFloatingPointNormalized NormalizeNaNAndZero
          Rand SparkPartitionID MonotonicallyIncreasingID
          """);

  private static final Set<String> TIME_FIELDS =
      Failures.names(
          "Year Quarter Month DayOfMonth DayOfYear DayOfWeek WeekDay WeekOfYear Hour Minute Second");

  /** Spark rounds a decimal to this many digits when it changes the sign. */
  private static final int MAX_NEGATED_DIGITS = 34;

  /** The sum within an average has 10 more digits, and Comet scales it by 4 more in 128 bits. */
  private static final int MAX_AVERAGED_DIGITS = 24;

  private NativeSupport() {}

  static boolean isExactAggregate(AggregateExpression call) {
    return !(call.aggregateFunction() instanceof Average average
        && average.child().dataType() instanceof DecimalType decimal
        && decimal.precision() > MAX_AVERAGED_DIGITS);
  }

  /** Returns whether this one node gives Spark's value when its children do. */
  static boolean isExact(Expression node) {
    if (node instanceof Cast cast) {
      return isExact(cast);
    }
    if (node instanceof Like && Failures.canFailItself(node)) {
      // Comet accepts escape sequences that Spark refuses.
      return false;
    }
    if ((node instanceof Abs || node instanceof UnaryMinus)
        && node.dataType() instanceof DecimalType decimal) {
      return decimal.precision() <= MAX_NEGATED_DIGITS;
    }
    String name = node.getClass().getSimpleName();
    if (TIME_FIELDS.contains(name)) {
      // Arithmetic can give a date beyond the end of Comet's calendar.
      Expression time = Plans.children(node).get(0);
      return (time instanceof Attribute || time instanceof Cast)
          && (!(node instanceof TimeZoneAwareExpression local) || hasFixedOffset(local));
    }
    return EXACT.contains(name);
  }

  /**
   * Returns whether Comet computes this window function as Spark does. It does not where a bound of
   * a range overflows. It also slides a sum by subtracting the rows that leave the frame, which
   * misses an overflow and never recovers from an infinity.
   */
  static boolean isExactWindow(WindowExpression window) {
    if (!(window.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame)) {
      return true;
    }
    boolean hasOffset =
        !(frame.lower() instanceof SpecialFrameBoundary
            && frame.upper() instanceof SpecialFrameBoundary);
    boolean isSum =
        window.windowFunction() instanceof AggregateExpression call
            && (call.aggregateFunction() instanceof Sum
                || call.aggregateFunction() instanceof Average);
    return !(hasOffset && frame.frameType().sql().equals("RANGE"))
        && !(isSum && !frame.lower().sql().equals("UNBOUNDED PRECEDING"));
  }

  private static boolean isExact(Cast cast) {
    DataType from = cast.child().dataType();
    DataType to = cast.dataType();
    if (from.equals(to)) {
      return true;
    }
    if (from.equals(DataTypes.TimestampType) || to.equals(DataTypes.TimestampType)) {
      return to.equals(DataTypes.DateType) && hasFixedOffset(cast);
    }
    if (from instanceof IntegralType) {
      return to instanceof NumericType || to instanceof StringType;
    }
    return (from instanceof DecimalType && to instanceof DecimalType)
        || (from.equals(DataTypes.FloatType) && to.equals(DataTypes.DoubleType))
        || (from.equals(DataTypes.BooleanType) && to instanceof IntegralType);
  }

  /** Comet has its own copy of the zones' rules, in which summer time ends with the year 2099. */
  private static boolean hasFixedOffset(TimeZoneAwareExpression local) {
    return local.timeZoneId().isDefined() && local.zoneId().getRules().isFixedOffset();
  }

  /**
   * Returns whether this one node can give text that is not valid UTF-8. Spark keeps such bytes.
   * Comet replaces them, so that different keys become one.
   */
  static boolean canMakeInvalidText(Expression node) {
    if (node instanceof Cast cast) {
      return holds(cast.child().dataType(), BinaryType.class)
          && holds(cast.dataType(), StringType.class);
    }
    if (node instanceof Literal constant) {
      return holds(constant.dataType(), StringType.class)
          && hasInvalidText(constant.value(), constant.dataType());
    }
    if (node instanceof ScalarSubquery) {
      return holds(node.dataType(), StringType.class);
    }
    if (node.getClass().getSimpleName().equals("InSet")) {
      DataType type = Plans.children(node).get(0).dataType();
      return holds(type, StringType.class)
          && Getter.SET_VALUES.of(node).stream().anyMatch(value -> hasInvalidText(value, type));
    }
    return node instanceof StaticInvoke call
        && call.staticObject().getName().contains("UrlCodec")
        && call.functionName().equals("decode");
  }

  private static boolean hasInvalidText(@Nullable Object value, DataType type) {
    if (value instanceof ArrayData items && type instanceof ArrayType array) {
      DataType item = array.elementType();
      return IntStream.range(0, items.numElements())
          .anyMatch(at -> !items.isNullAt(at) && hasInvalidText(items.get(at, item), item));
    }
    if (value instanceof MapData entries && type instanceof MapType map) {
      return hasInvalidText(entries.keyArray(), new ArrayType(map.keyType(), true))
          || hasInvalidText(entries.valueArray(), new ArrayType(map.valueType(), true));
    }
    if (value instanceof InternalRow row && type instanceof StructType struct) {
      return IntStream.range(0, row.numFields())
          .filter(at -> !row.isNullAt(at))
          .anyMatch(
              at -> {
                DataType field = struct.fields()[at].dataType();
                return hasInvalidText(row.get(at, field), field);
              });
    }
    return value instanceof UTF8String text && !Utf8.isWellFormed(text.getBytes());
  }

  static boolean holds(DataType type, Class<? extends DataType> part) {
    return type.existsRecursively(part::isInstance);
  }
}
