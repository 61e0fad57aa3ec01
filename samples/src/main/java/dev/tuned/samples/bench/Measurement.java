package dev.tuned.samples.bench;

/**
 * One run of one arm.
 *
 * @param simulatedSeconds the measured task times replayed, stage after stage, onto 64 slots
 */
record Measurement(
    double seconds,
    long shuffledBytes,
    long spilledBytes,
    double longestTaskSeconds,
    double simulatedSeconds,
    String digest,
    String note) {

  static Measurement failed(String cause) {
    return new Measurement(Double.NaN, 0, 0, 0, 0, "", cause);
  }

  boolean finished() {
    return !Double.isNaN(seconds);
  }
}
