package dev.tuned.delta.internal.upkeep;

import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSetup;
import dev.tuned.delta.internal.log.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.SparkSession;

/** A database of a catalog, and the way to its tables. */
public final class Database {
  private final SparkSession spark;
  private final String reference;

  private Database(SparkSession spark, String reference) {
    this.spark = spark;
    this.reference = reference;
  }

  public static Database open(SparkSession spark, String name) {
    return new Database(spark, DeltaSetup.inPrivateSession(spark, session -> find(session, name)));
  }

  private static String find(SparkSession session, String name) {
    List<String> parts = new ArrayList<>(DeltaInternals.nameParts(name));
    if (parts.size() == 1) {
      parts.add(0, session.catalog().currentCatalog());
    }
    String reference = Sql.name(parts);
    try {
      describe(session, reference);
      return reference;
    } catch (AnalysisException e) {
      throw new IllegalArgumentException(
          "There is no database " + reference + ". SHOW DATABASES lists those that there are.", e);
    }
  }

  private static void describe(SparkSession session, String reference) throws AnalysisException {
    session.sql("DESCRIBE NAMESPACE " + reference).collectAsList();
  }

  /** Returns the names of the tables and views, of any format. */
  List<String> tables() {
    return DeltaSetup.inPrivateSession(
        spark,
        session ->
            session.sql("SHOW TABLES IN " + reference).collectAsList().stream()
                .filter(table -> !table.<Boolean>getAs("isTemporary"))
                .map(table -> table.<String>getAs("tableName"))
                .sorted()
                .toList());
  }

  /** Does the work on the latest version of a table, in a session of its own. */
  <T> T withLatest(String table, Function<DeltaInternals, T> work) {
    String name = reference + "." + Sql.name(List.of(table));
    return DeltaSetup.inPrivateSession(
        spark, session -> work.apply(DeltaInternals.latest(session, name)));
  }

  @Override
  public String toString() {
    return reference;
  }
}
