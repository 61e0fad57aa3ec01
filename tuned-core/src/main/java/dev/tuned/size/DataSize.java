package dev.tuned.size;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A number of bytes. Units are binary, as in Spark: 1 MB is 1,048,576 bytes.
 *
 * @param bytes never negative
 */
public record DataSize(long bytes) implements Comparable<DataSize>, Serializable {
  /** No bytes. */
  public static final DataSize ZERO = new DataSize(0);

  private static final String PREFIXES = "kmgtp";
  private static final Pattern TEXT =
      Pattern.compile(
          "\\h*(?<number>\\d+\\.?\\d*|\\.\\d+)\\h*(?:(?<prefix>[kmgtp])(?:i|i?b|i?bytes?"
              + "|(?:ilo|ega|iga|era|eta)bytes?)?|b|bytes?)?\\s*\\h*",
          Pattern.CASE_INSENSITIVE);

  /** Rejects a negative size. */
  public DataSize {
    checkArgument(bytes >= 0, "A size cannot be negative: %s bytes. Give zero or more.", bytes);
  }

  /** Returns that many bytes. */
  public static DataSize ofBytes(long bytes) {
    return new DataSize(bytes);
  }

  /** Returns that many megabytes. */
  public static DataSize ofMegabytes(long megabytes) {
    return new DataSize(Math.multiplyExact(megabytes, 1L << 20));
  }

  /** Returns that many gigabytes. */
  public static DataSize ofGigabytes(long gigabytes) {
    return new DataSize(Math.multiplyExact(gigabytes, 1L << 30));
  }

  /**
   * Reads a size as people type it: {@code 128MB}, {@code 128m}, {@code 1.5 GiB}, in any letter
   * case. A bare number is bytes.
   *
   * @throws IllegalArgumentException if the text is no size, or too large
   */
  public static DataSize parse(String text) {
    Matcher matcher = TEXT.matcher(text);
    checkArgument(
        matcher.matches(),
        "Not a size: '%s'. Write a number, with a point for decimals and no sign or separators, and"
            + " a unit, such as 128MB or 1.5 GiB.",
        text);
    String prefix = matcher.group("prefix");
    int power = prefix == null ? 0 : PREFIXES.indexOf(prefix.toLowerCase(Locale.ROOT)) + 1;
    BigDecimal bytes =
        new BigDecimal(matcher.group("number"))
            .multiply(BigDecimal.valueOf(1L << (10 * power)))
            .setScale(0, RoundingMode.HALF_UP);
    checkArgument(
        bytes.toBigInteger().bitLength() < Long.SIZE,
        "The size '%s' is too large. Give less than 8192 PB.",
        text);
    return new DataSize(bytes.longValueExact());
  }

  /**
   * Returns this size, if it can be meant as that of a file or a partition.
   *
   * @throws IllegalArgumentException if it is under 1 KB, as when the unit was left out
   */
  public DataSize asTarget() {
    checkArgument(bytes >= 1024, "A target of %s is too small. Give it a unit, as in 128MB.", this);
    return this;
  }

  /** Returns the whole megabytes, rounded down. */
  public long megabytes() {
    return bytes >> 20;
  }

  /** Returns this size scaled by a factor, to the nearest byte and at most the largest size. */
  public DataSize times(double factor) {
    return new DataSize(Math.round(bytes * factor));
  }

  /** Returns the sum of the two sizes, and at most the largest size. */
  public DataSize plus(DataSize other) {
    return new DataSize(LongMath.saturatedAdd(bytes, other.bytes));
  }

  /** Returns whether this is more than the other size. */
  public boolean exceeds(DataSize other) {
    return bytes > other.bytes;
  }

  @Override
  public int compareTo(DataSize other) {
    return Long.compare(bytes, other.bytes);
  }

  /** Returns the size to one decimal place, such as {@code 1.5 GB}. */
  @Override
  public String toString() {
    if (bytes < 1024) {
      return bytes + " B";
    }
    int power = Math.min(PREFIXES.length(), (63 - Long.numberOfLeadingZeros(bytes)) / 10);
    String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (10 * power)));
    return number.replace(".0", "") + " " + Character.toUpperCase(PREFIXES.charAt(power - 1)) + "B";
  }
}
