package dev.tuned.internal.stats.estimate;

import java.util.function.DoubleUnaryOperator;

/**
 * A number of rows, or a share of them.
 *
 * @param value NaN if it is unknown, which makes every comparison with it false
 * @param isUpperBound whether a condition could not be tried, so that the truth may be far lower
 */
public record Estimate(double value, boolean isUpperBound) {
  public static final Estimate UNKNOWN = of(Double.NaN);

  /** A decision must hold even if a condition that could not be tried keeps only this share. */
  private static final double UNTRIED_SELECTIVITY = 0.01;

  public static Estimate of(double value) {
    return new Estimate(value, false);
  }

  public boolean isKnown() {
    return !Double.isNaN(value);
  }

  /** Returns the value at its lowest. */
  public double atLeast() {
    return isUpperBound ? value * UNTRIED_SELECTIVITY : value;
  }

  public Estimate times(Estimate other) {
    return new Estimate(value * other.value, isUpperBound || other.isUpperBound);
  }

  public Estimate plus(Estimate other) {
    return new Estimate(value + other.value, isUpperBound || other.isUpperBound);
  }

  public Estimate map(DoubleUnaryOperator change) {
    return new Estimate(change.applyAsDouble(value), isUpperBound);
  }

  public Estimate asUpperBoundIf(boolean untried) {
    return new Estimate(value, isUpperBound || untried);
  }
}
