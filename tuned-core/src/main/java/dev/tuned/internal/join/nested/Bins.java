package dev.tuned.internal.join.nested;

import static dev.tuned.internal.plan.Expressions.literal;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.ImmutableDoubleArray;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.types.DataTypes;

/**
 * Cuts the number line into bins that each hold about the same share of some values. The values are
 * cut at a few quantiles, and each stretch between two of those into equal bins. Whatever lies
 * outside falls into the first or last bin, so an end in the year 9999 costs nothing.
 *
 * @param quantiles at least two finite values, rising
 */
record Bins(ImmutableDoubleArray quantiles, int perStretch) {
  private static final int STRETCHES = 8;

  /** Returns one bin for each stretch, or nothing if the sample has fewer than two values. */
  static Optional<Bins> of(double[] sample) {
    double[] sorted =
        Arrays.stream(sample).filter(Double::isFinite).map(it -> it + 0.0).sorted().toArray();
    double[] quantiles =
        IntStream.rangeClosed(0, sorted.length == 0 ? -1 : STRETCHES)
            .mapToDouble(at -> sorted[(sorted.length - 1) * at / STRETCHES])
            .distinct()
            .toArray();
    return quantiles.length < 2
        ? Optional.empty()
        : Optional.of(new Bins(ImmutableDoubleArray.copyOf(quantiles), 1));
  }

  Bins withPerStretch(int bins) {
    return new Bins(quantiles, bins);
  }

  int count() {
    return (quantiles.length() - 1) * perStretch;
  }

  /** Returns the share of the bins that lie below a value. */
  double shareBelow(double value) {
    return IntStream.range(0, quantiles.length() - 1)
            .mapToDouble(
                at ->
                    Doubles.constrainToRange(
                        (value - quantiles.get(at)) * slope(at), 0, perStretch))
            .sum()
        / count();
  }

  /**
   * Returns the bin of a double, which is zero for a null. It is a sum of terms of which none falls
   * as the value rises, so no rounding can put a lesser value into a later bin. Spark sorts NaN
   * last, and so does this.
   */
  Expression binOf(Expression value) {
    Expression sum =
        IntStream.range(0, quantiles.length() - 1)
            .mapToObj(
                at ->
                    new Multiply(
                        new Subtract(value, literal(quantiles.get(at))), literal(slope(at))))
            .map(it -> CaseClass.GREATEST.create(Scala.seq(List.of(it, literal(0.0)))))
            .<Expression>map(
                it -> CaseClass.LEAST.create(Scala.seq(List.of(it, literal((double) perStretch)))))
            .reduce(Add::new)
            .orElseThrow();
    return Expressions.cast(sum, DataTypes.IntegerType);
  }

  private double slope(int stretch) {
    return Doubles.constrainToRange(
        perStretch / (quantiles.get(stretch + 1) - quantiles.get(stretch)),
        Double.MIN_NORMAL,
        Double.MAX_VALUE);
  }
}
