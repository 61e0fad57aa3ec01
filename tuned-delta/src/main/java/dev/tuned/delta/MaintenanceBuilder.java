package dev.tuned.delta;

import dev.tuned.delta.internal.upkeep.Database;
import dev.tuned.delta.internal.upkeep.Maintenance;
import java.time.Duration;
import java.util.Optional;

/**
 * Runs what {@link TunedDatabase#health()} advises, the most useful first: that is the advice with
 * the most gain for each byte that it rewrites.
 */
public final class MaintenanceBuilder {
  private final Database database;
  private Optional<Duration> budget = Optional.empty();
  private boolean vacuums;

  MaintenanceBuilder(Database database) {
    this.database = database;
  }

  /**
   * Starts nothing new after this long, counting from the terminal call. A batch or a vacuum that
   * is running is finished, so the call can take longer. The next run does what is left.
   *
   * @throws IllegalArgumentException if the time is zero or negative
   */
  public MaintenanceBuilder within(Duration budget) {
    if (budget.isZero() || budget.isNegative()) {
      throw new IllegalArgumentException(
          "A budget of "
              + budget
              + " leaves no time for any work. Give more, or leave within out.");
    }
    this.budget = Optional.of(budget);
    return this;
  }

  /**
   * Also runs {@link TunedTable#vacuum()} on each table, at its own retention, after all rewrites.
   * Without this no file is deleted.
   */
  public MaintenanceBuilder vacuum() {
    vacuums = true;
    return this;
  }

  /** Returns what {@link #execute()} would set out to do now. It reads only the tables' logs. */
  public MaintenancePlan plan() {
    return new Maintenance(database, budget).plan(vacuums);
  }

  /**
   * Plans and runs, and logs its progress. A table that fails is left alone from then on, and its
   * exception is returned and not thrown, so look at {@link MaintenanceResult#failures()}. A
   * cancellation or an interrupt stops the whole run.
   */
  public MaintenanceResult execute() {
    return new Maintenance(database, budget).execute(vacuums);
  }
}
