package dev.tuned.delta;

import dev.tuned.Tuned;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.DeltaSetup;
import dev.tuned.delta.internal.log.Sql;
import dev.tuned.delta.internal.upkeep.Database;
import dev.tuned.session.SessionBuilder;
import org.apache.spark.sql.SparkSession;

/**
 * The front door to Tuned for Delta Lake.
 *
 * <pre>{@code
 * TunedDelta.forPath(spark, path).optimize().zOrderBy("customer_id").execute();
 * }</pre>
 */
public final class TunedDelta {
  private TunedDelta() {}

  /**
   * Returns {@link Tuned#session()} with Delta's extension, catalog and tuning. The extension and
   * the catalog stay when Tuned is switched off.
   *
   * @throws IllegalStateException if Delta is not on the class path, or is built for another Spark
   */
  public static SessionBuilder session() {
    DeltaSetup.checkJar(TunedDelta.class.getClassLoader());
    return Tuned.session()
        .require(DeltaSetup.EXTENSIONS_KEY, DeltaSetup.EXTENSION, "Adds Delta's SQL and rules.")
        .require(DeltaSetup.CATALOG_KEY, DeltaSetup.CATALOG, "Resolves Delta tables.")
        .template(
            DeltaSetup.EXTENSIONS_KEY,
            DeltaSetup.TUNEDS_EXTENSION,
            "Lets joins and MERGE skip files, and Delta pick files without a job.")
        .templateOnOneMachine(
            DeltaSettings.SNAPSHOT_PARTITIONS,
            Integer.toString(
                Math.min(
                    DeltaSettings.DELTAS_SNAPSHOT_PARTITIONS,
                    Runtime.getRuntime().availableProcessors())),
            "One a core: Delta's 50 tasks for each new version of a table only queue up.");
  }

  /**
   * Returns the Delta table in a folder. A relative path is resolved as Spark resolves it.
   *
   * @throws IllegalArgumentException if the path is not the root of a Delta table
   * @throws IllegalStateException if the session is not set up for Delta
   */
  public static TunedTable forPath(SparkSession spark, String path) {
    return TunedTable.open(spark, session -> Sql.path(session, path));
  }

  /**
   * Returns the Delta table of a name, written as in SQL. The name is resolved now, so a later
   * change of database does not change the table.
   *
   * @throws IllegalArgumentException if there is no Delta table of that name
   * @throws IllegalStateException if the session is not set up for Delta
   */
  public static TunedTable forName(SparkSession spark, String name) {
    return TunedTable.open(spark, session -> Sql.name(DeltaInternals.nameParts(name)));
  }

  /**
   * Returns the Delta tables of a database, whose name is written as in SQL, with or without its
   * catalog. The catalog is resolved now, and the tables are listed afresh for each call.
   *
   * @throws IllegalArgumentException if there is no database of that name
   * @throws IllegalStateException if the session is not set up for Delta
   */
  public static TunedDatabase forDatabase(SparkSession spark, String name) {
    return new TunedDatabase(Database.open(spark, name));
  }
}
