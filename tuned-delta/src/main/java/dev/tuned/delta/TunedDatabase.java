package dev.tuned.delta;

import dev.tuned.delta.internal.upkeep.Database;
import dev.tuned.delta.internal.upkeep.Maintenance;
import java.util.Optional;

/**
 * The Delta tables of a database, to look after together. Views and tables of other formats are
 * passed over, and one table's failure does not stop the rest.
 */
public final class TunedDatabase {
  private final Database database;

  TunedDatabase(Database database) {
    this.database = database;
  }

  /** Returns {@link TunedTable#health()} of each table. It reads only their logs. */
  public DatabaseHealth health() {
    return new Maintenance(database, Optional.empty()).health();
  }

  /** Returns a builder for running what {@link #health()} advises. */
  public MaintenanceBuilder maintain() {
    return new MaintenanceBuilder(database);
  }

  /** Returns the database as SQL names it. */
  @Override
  public String toString() {
    return database.toString();
  }
}
