package dev.tuned.delta;

import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSetup;
import dev.tuned.delta.internal.optimize.HealthCheck;
import dev.tuned.delta.internal.optimize.Remedies;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;

/**
 * A Delta table to look after. It holds no state: each terminal call reads the latest version, and
 * works in a private copy of the session.
 */
public final class TunedTable {
  private final SparkSession spark;
  private final String reference;

  private TunedTable(SparkSession spark, String reference) {
    this.spark = spark;
    this.reference = reference;
  }

  static TunedTable open(SparkSession spark, Function<SparkSession, String> reference) {
    return DeltaSetup.inPrivateSession(
        spark,
        session ->
            new TunedTable(
                spark, DeltaInternals.latest(session, reference.apply(session)).reference()));
  }

  /**
   * Reports on the table's files and says what to run. It runs Spark jobs over the log, reads no
   * data file and changes nothing.
   */
  public TableHealth health() {
    return withLatest(HealthCheck::run);
  }

  /**
   * Does what {@link #health()} has advised for this table, as far as it is still needed. It
   * commits in batches, as {@link OptimizeBuilder#execute()} does.
   */
  public OptimizeResult run(TableHealth.Advice advice) {
    return withLatest(latest -> new Remedies(latest, advice, () -> true).run());
  }

  /** Returns a builder for a compaction, a Z-order or a clustering. */
  public OptimizeBuilder optimize() {
    return new OptimizeBuilder(this);
  }

  /** Returns a builder for deleting the files that the table no longer needs. */
  public VacuumBuilder vacuum() {
    return new VacuumBuilder(this);
  }

  <T> T withLatest(Function<DeltaInternals, T> work) {
    return DeltaSetup.inPrivateSession(
        spark, session -> work.apply(DeltaInternals.latest(session, reference)));
  }

  /** Returns the table as SQL names it. */
  @Override
  public String toString() {
    return reference;
  }
}
