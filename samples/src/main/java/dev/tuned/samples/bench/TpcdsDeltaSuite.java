package dev.tuned.samples.bench;

/** The TPC-DS queries on Delta tables. */
final class TpcdsDeltaSuite extends TpcdsSuite {
  @Override
  public boolean usesDelta() {
    return true;
  }
}
