package dev.tuned.delta.internal.scan;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Turns Spark's values into bytes that, taken as unsigned, sort as the values do. */
final class SortKeys {
  /** Statistics do not follow Spark's equality for floating-point numbers or for collations. */
  private static final Set<DataType> TYPES =
      Set.of(
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.DateType,
          DataTypes.TimestampType,
          DataTypes.TimestampNTZType,
          DataTypes.StringType);

  /** Added to any decimal's 38 digits, this gives a positive number of 17 bytes. */
  private static final BigInteger DECIMAL_OFFSET = BigInteger.ONE.shiftLeft(130);

  /** The log drops a time's microseconds, and the seconds of its zone's offset. */
  private static final long TIME_SLACK_MICROS = TimeUnit.MINUTES.toMicros(1);

  /** Writers with the old, Julian calendar spell earlier days and times in another way. */
  private static final long FIRST_TRUSTED_DAY = LocalDate.of(1901, 1, 1).toEpochDay();

  private static final int DIGITS_OF_A_DOUBLE = 15;

  /**
   * The log has these characters for bytes that are not UTF-8, and at the end of a maximum that it
   * has cut short. Where Delta up to 3.2 cut a character in two, a question mark comes first.
   */
  private static final Pattern UNTRUSTED = Pattern.compile("\\??[\\x{FFFD}\\x{10FFFF}]");

  private SortKeys() {}

  static boolean supports(DataType type) {
    return TYPES.contains(type) || type instanceof DecimalType;
  }

  /** Whole numbers of any width give the same bytes. Decimals must be of the same scale. */
  static byte[] of(Object value, DataType type) {
    if (value instanceof UTF8String text) {
      return text.getBytes();
    }
    if (type instanceof DecimalType decimal) {
      BigDecimal exact = ((Decimal) value).toJavaBigDecimal().setScale(decimal.scale());
      return exact.unscaledValue().add(DECIMAL_OFFSET).toByteArray();
    }
    return ofLong(((Number) value).longValue());
  }

  /** Returns a key that no value of a file is below, given its logged minimum, or else null. */
  static byte @Nullable [] lowerBound(Object minimum, DataType type) {
    if (minimum instanceof UTF8String text) {
      return trustedPrefix(text);
    }
    if (mayBeRounded(minimum)) {
      return null;
    }
    if (!(type instanceof DatetimeType)) {
      return of(minimum, type);
    }
    long time = ((Number) minimum).longValue();
    return time < firstTrusted(type) ? null : ofLong(time - slack(type));
  }

  /** Returns a key that no value of a file is above, given its logged maximum, or else null. */
  static byte @Nullable [] upperBound(Object maximum, DataType type) {
    if (maximum instanceof UTF8String text) {
      // The log may have cut the text short. No UTF-8 ends in 0xFF, so this cannot overflow.
      byte[] prefix = trustedPrefix(text);
      if (prefix.length == 0) {
        return null;
      }
      prefix[prefix.length - 1]++;
      return prefix;
    }
    if (mayBeRounded(maximum)) {
      return null;
    }
    if (!(type instanceof DatetimeType)) {
      return of(maximum, type);
    }
    long time = Math.max(((Number) maximum).longValue(), firstTrusted(type));
    return time > Long.MAX_VALUE - slack(type) ? null : ofLong(time + slack(type));
  }

  /** Some writers log a decimal as a double. */
  private static boolean mayBeRounded(Object bound) {
    return bound instanceof Decimal decimal
        && decimal.toJavaBigDecimal().precision() > DIGITS_OF_A_DOUBLE;
  }

  private static byte[] trustedPrefix(UTF8String text) {
    return UNTRUSTED.split(text.toString(), 2)[0].getBytes(StandardCharsets.UTF_8);
  }

  private static long firstTrusted(DataType type) {
    return type.equals(DataTypes.DateType)
        ? FIRST_TRUSTED_DAY
        : TimeUnit.DAYS.toMicros(FIRST_TRUSTED_DAY);
  }

  private static long slack(DataType type) {
    return type.equals(DataTypes.DateType) ? 0 : TIME_SLACK_MICROS;
  }

  private static byte[] ofLong(long value) {
    return ByteBuffer.allocate(Long.BYTES).putLong(value ^ Long.MIN_VALUE).array();
  }
}
