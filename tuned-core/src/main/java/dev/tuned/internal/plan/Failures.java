package dev.tuned.internal.plan;

import com.google.common.base.Splitter;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.MakeDecimal;
import org.apache.spark.sql.catalyst.expressions.RLike;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;

/**
 * Tells which expressions can fail on some row: a UDF, parsing, and casts and arithmetic under ANSI
 * mode. Users protect these with a guard, such as an earlier filter, a join or a {@code CASE}. A
 * rule may let an expression meet rows that it would not meet in plain Spark only if it cannot
 * fail.
 *
 * <p>This class lists what is known to be safe, so an expression that it does not know can fail.
 */
public final class Failures {
  /** These give a result for any input. Those that only some Spark versions have go by name too. */
  private static final Set<String> TOTAL =
      names(
          """
          AttributeReference BoundReference Literal Alias SortOrder
          And Or Not IsNull IsNotNull IsNaN AtLeastNNonNulls In InSet
          EqualTo EqualNullSafe LessThan LessThanOrEqual GreaterThan GreaterThanOrEqual
          If CaseWhen Coalesce NaNvl Least Greatest
          StartsWith EndsWith Contains Length Upper Lower Substring
          StringTrim StringTrimLeft StringTrimRight
          Concat ConcatWs StringReplace StringInstr InitCap OctetLength Md5 Sha1 Crc32 Hex
          Sqrt Exp Log Pow
          Year Quarter Month DayOfMonth DayOfYear DayOfWeek WeekDay WeekOfYear
          Hour Minute Second DateDiff DateAdd DateSub UnixDate UnixMicros
          BitwiseAnd BitwiseOr BitwiseXor BitwiseNot ShiftLeft ShiftRight ShiftRightUnsigned
          XxHash64 Murmur3Hash UnscaledValue
          GetStructField CreateNamedStruct CreateArray Size
          KnownNotNull KnownNullable KnownFloatingPointNormalized NormalizeNaNAndZero
          AggregateExpression Count Min Max BloomFilterAggregate BloomFilterMightContain
          """);

  private static final Set<String> DIVISIONS = names("Divide IntegralDivide Remainder Pmod");
  private static final Set<String> OVERFLOWING = names("Add Subtract Multiply");

  /** A decimal of this precision may have been cut short of what its operands can produce. */
  private static final int MAX_DECIMAL_PRECISION = 38;

  /** Java matches a repeated group by recursion, so a long text overflows the stack. */
  private static final Pattern REPEATED_GROUP = Pattern.compile("\\)[*+{]");

  private Failures() {}

  public static Set<String> names(String text) {
    return Set.copyOf(Splitter.onPattern("\\s+").omitEmptyStrings().splitToList(text));
  }

  /** Returns whether evaluating the expression can throw for some value of its columns. */
  public static boolean canFail(Expression root) {
    return !root.resolved()
        || (root.foldable()
            ? failsAsConstant(root)
            : canFailItself(root) || Plans.children(root).stream().anyMatch(Failures::canFail));
  }

  /** Returns whether any expression in the plan can fail. Reading its sources is not considered. */
  public static boolean canFail(LogicalPlan plan) {
    return Plans.nodes(plan).stream()
        .flatMap(operator -> Plans.expressions(operator).stream())
        .anyMatch(Failures::canFail);
  }

  /**
   * Returns whether the plan gives a column that can fail, and that Spark may compute only for the
   * rows that a join above it keeps. Generated code puts off each column until it is used, so such
   * a join guards it, and must stay as it is.
   */
  public static boolean defersFailure(LogicalPlan plan) {
    if (plan instanceof Aggregate) {
      return Getter.AGGREGATE_EXPRESSIONS.of(plan).stream()
          .anyMatch(Failures::canFailAfterAggregating);
    }
    return (plan instanceof Project && Plans.expressions(plan).stream().anyMatch(Failures::canFail))
        || Plans.children(plan).stream().anyMatch(Failures::defersFailure);
  }

  /** Returns whether the plan has such a join, which a second read of it might plan otherwise. */
  public static boolean hasGuardingJoin(LogicalPlan plan) {
    return Plans.nodes(plan).stream().anyMatch(it -> it instanceof Join && defersFailure(it));
  }

  /**
   * Returns whether this is a filter that can fail, and that the type of the join below it holds
   * up. Spark would push it through an inner join or a union that took that join's place.
   */
  public static boolean isHeldUpByJoin(LogicalPlan plan) {
    return plan instanceof Filter filter
        && filter.child() instanceof Join
        && canFail(filter.condition());
  }

  /** Returns whether what an aggregate computes from the results of its functions can fail. */
  public static boolean canFailAfterAggregating(Expression result) {
    if (result instanceof AggregateExpression || result.foldable()) {
      return result.foldable() && canFail(result);
    }
    return canFailItself(result)
        || Plans.children(result).stream().anyMatch(Failures::canFailAfterAggregating);
  }

  /** Returns whether some one row can fail the plan. A sum that overflows does not count. */
  public static boolean canFailOnOneRow(LogicalPlan plan) {
    return Plans.nodes(plan).stream().anyMatch(Failures::canFailItselfOnOneRow);
  }

  /** Returns the same of one operator, without those below it. */
  public static boolean canFailItselfOnOneRow(LogicalPlan operator) {
    return Plans.expressions(operator).stream()
        .map(
            root ->
                Plans.rewrite(
                    root,
                    node ->
                        (node instanceof Sum || node instanceof Average)
                                && !canFail(Plans.children(node).get(0))
                            ? new Max(new BoundReference(0, node.dataType(), true))
                            : node))
        .anyMatch(Failures::canFail);
  }

  /** Returns whether this one node can throw when all its children have given a value. */
  public static boolean canFailItself(Expression node) {
    if (!node.getClass().getName().startsWith("org.apache.spark.sql.catalyst.expressions.")) {
      return true;
    }
    if (node instanceof Cast cast) {
      return castCanFail(cast);
    }
    if (node instanceof MakeDecimal decimal) {
      return !decimal.nullOnOverflow();
    }
    if (node instanceof Like like) {
      return !constant(like.right())
          .map(pattern -> pattern.toString().indexOf(like.escapeChar()) < 0)
          .orElse(false);
    }
    if (node instanceof RLike match) {
      return constant(match.right()).filter(Failures::isSafeRegex).isEmpty();
    }
    String name = node.getClass().getSimpleName();
    if (node instanceof BinaryArithmetic arithmetic && !TOTAL.contains(name)) {
      return arithmeticCanFail(arithmetic, name);
    }
    return !TOTAL.contains(name);
  }

  private static boolean castCanFail(Cast cast) {
    DataType from = cast.child().dataType();
    DataType to = cast.dataType();
    if (isPlain(from) && isPlain(to) && !EvalMode.ANSI().equals(cast.evalMode())) {
      // Spark 3.5 overflows when it rounds a text such as 1e-2000000000, in every mode.
      return from instanceof StringType && to instanceof DecimalType;
    }
    if (to.existsRecursively(Failures::isTimestamp)) {
      // A date can lie beyond the last timestamp, and so can a time in another zone.
      return !DataType.equalsIgnoreNullability(from, to);
    }
    boolean toDay = isTemporal(from) && to.equals(DataTypes.DateType);
    boolean toFloatingPoint = from instanceof NumericType && isFloatingPoint(to);
    return !(toDay || toFloatingPoint || Cast.canUpCast(from, to));
  }

  private static boolean arithmeticCanFail(BinaryArithmetic arithmetic, String name) {
    DataType type = arithmetic.dataType();
    // The result of div is a long, which hides whether a quotient of decimals has room.
    if (name.equals("IntegralDivide") && !arithmetic.left().dataType().equals(type)) {
      return true;
    }
    if (!(type instanceof NumericType
        && (DIVISIONS.contains(name) || OVERFLOWING.contains(name)))) {
      return true;
    }
    if (!EvalMode.ANSI().equals(Call.EVAL_MODE.on(arithmetic))) {
      return false;
    }
    boolean hasRoom =
        isFloatingPoint(type)
            || (type instanceof DecimalType decimal && decimal.precision() < MAX_DECIMAL_PRECISION);
    if (OVERFLOWING.contains(name)) {
      return !hasRoom;
    }
    boolean positiveDivisor = constant(arithmetic.right()).filter(Failures::isPositive).isPresent();
    // Pmod adds the divisor to a negative remainder, for which a decimal's type has no digits.
    boolean fits = !(type instanceof DecimalType) || (hasRoom && !name.equals("Pmod"));
    return !(positiveDivisor && fits);
  }

  private static boolean isPlain(DataType type) {
    return type instanceof NumericType
        || type instanceof StringType
        || type.equals(DataTypes.BooleanType);
  }

  private static boolean isTemporal(DataType type) {
    return type.equals(DataTypes.DateType) || type.equals(DataTypes.TimestampType);
  }

  private static boolean isTimestamp(DataType type) {
    return type.equals(DataTypes.TimestampType) || type.equals(DataTypes.TimestampNTZType);
  }

  private static boolean isFloatingPoint(DataType type) {
    return type.equals(DataTypes.DoubleType) || type.equals(DataTypes.FloatType);
  }

  private static boolean isPositive(Object value) {
    return value instanceof Decimal decimal
        ? decimal.toDouble() > 0
        : value instanceof Number number && number.doubleValue() > 0;
  }

  private static boolean isSafeRegex(Object pattern) {
    try {
      return !REPEATED_GROUP.matcher(Pattern.compile(pattern.toString()).pattern()).find();
    } catch (IllegalArgumentException malformed) {
      return false;
    }
  }

  private static Optional<Object> constant(Expression expression) {
    return expression.foldable() && !failsAsConstant(expression)
        ? Optional.ofNullable(expression.eval(null))
        : Optional.empty();
  }

  /** Spark leaves a constant that fails in the plan, so that it fails only if a row reaches it. */
  private static boolean failsAsConstant(Expression constant) {
    try {
      constant.eval(null);
      return false;
    } catch (Exception malformed) {
      return true;
    }
  }
}
