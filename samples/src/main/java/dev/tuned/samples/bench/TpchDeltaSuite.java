package dev.tuned.samples.bench;

/** The 22 TPC-H queries on Delta tables. */
final class TpchDeltaSuite extends TpchSuite {
  @Override
  public boolean usesDelta() {
    return true;
  }
}
