package dev.tuned.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.internal.compat.Configuration;
import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * One local Spark for all tests, started on first use. Its sessions have Tuned's rules, as any
 * session has with the jar on the class path. Only {@link #plain} ones have none.
 */
public final class TestSpark {
  private static final Pattern MEANING =
      Pattern.compile(
          "spark\\.sql\\.(ansi|legacy|session|caseSensitive|datetime|decimalOperations).*");

  private static @Nullable SparkSession shared;
  private static @Nullable SparkSession withoutRules;

  private TestSpark() {}

  /** Returns the shared session. Tests do not change its settings. */
  public static synchronized SparkSession session() {
    if (shared == null || shared.sparkContext().isStopped()) {
      shared =
          SparkSession.builder()
              .master("local[2]")
              .config("spark.sql.shuffle.partitions", 8)
              .config("spark.sql.warehouse.dir", "warehouse-" + System.nanoTime())
              // Isolation makes Spark 4 compile every query again for each new session.
              .config("spark.sql.artifact.isolation.enabled", false)
              .getOrCreate();
    }
    return shared;
  }

  /** Returns a new session on the shared context, with settings of its own. */
  public static SparkSession session(Map<String, String> settings) {
    SparkSession session = session().newSession();
    settings.forEach((key, value) -> session.conf().set(key, value));
    return session;
  }

  /** Returns a new session with those values of the template that a live session can take. */
  public static SparkSession withTemplate(Map<String, String> settings) {
    SparkSession session = session().newSession();
    Configuration.entries(
            Tuned.session().master("local[2]").config(settings).applyTo(new SparkConf(false)))
        .forEach(
            (key, value) -> {
              if (!Configuration.isReadByContext(key) && !Configuration.isReadBySession(key)) {
                session.conf().set(key, value);
              }
            });
    return session;
  }

  /**
   * Returns a new session to serve as the oracle. It has no extension, so none of Tuned's rules,
   * and it shares no cache or catalog with the other sessions.
   */
  public static SparkSession plain(Map<String, String> settings) {
    return plain(session().sparkContext(), settings);
  }

  private static synchronized SparkSession plain(
      SparkContext context, Map<String, String> settings) {
    if (withoutRules == null || !withoutRules.sparkContext().equals(context)) {
      withoutRules = withoutServiceFiles(context);
    }
    SparkSession session = withoutRules.newSession();
    session.conf().set("spark.tuned.enabled", false);
    settings.forEach((key, value) -> session.conf().set(key, value));
    return session;
  }

  /** Every other way to a session applies extensions. Spark 4 has one more map of options. */
  private static SparkSession withoutServiceFiles(SparkContext context) {
    try {
      Constructor<?> whole =
          Stream.of(implementationOf("SparkSession").getConstructors())
              .max(Comparator.comparingInt(Constructor::getParameterCount))
              .orElseThrow();
      Object[] arguments = new Object[whole.getParameterCount()];
      Arrays.fill(arguments, scala.collection.immutable.Map$.MODULE$.empty());
      arguments[0] = context;
      arguments[1] = Option.empty();
      arguments[2] = Option.empty();
      arguments[3] = new SparkSessionExtensions();
      return (SparkSession) whole.newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private static Class<?> implementationOf(String name) throws ClassNotFoundException {
    boolean spark3 = org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.");
    return Class.forName("org.apache.spark.sql." + (spark3 ? "" : "classic.") + name);
  }

  /** Returns the same query in a plain session, under those settings that give it its meaning. */
  @SuppressWarnings("unchecked")
  public static Dataset<Row> inPlainSpark(Dataset<?> dataset) {
    SparkSession own = dataset.sparkSession();
    SparkSession plain = plain(own.sparkContext(), Map.of());
    own.conf()
        .getAll()
        .foreach(
            entry -> {
              if (MEANING.matcher(entry._1()).matches()) {
                plain.conf().set(entry._1(), entry._2());
              }
              return null;
            });
    try {
      return (Dataset<Row>)
          implementationOf("Dataset")
              .getMethod("ofRows", plain.getClass(), LogicalPlan.class)
              .invoke(null, plain, dataset.queryExecution().commandExecuted());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /** Stops the shared context, for a test that needs to start its own. */
  public static synchronized void stop() {
    if (shared != null) {
      shared.stop();
      shared = null;
    }
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
  }

  /** Asserts the columns, types and rows that plain Spark gives for the second, in any order. */
  public static void assertSameRows(Dataset<?> actual, Dataset<?> expected) {
    assertThat(actual.schema().catalogString()).isEqualTo(expected.schema().catalogString());
    assertThat(sortedRows(actual)).isEqualTo(sortedRows(inPlainSpark(expected)));
  }

  private static List<String> sortedRows(Dataset<?> dataset) {
    return dataset.toDF().collectAsList().stream().map(Row::json).sorted().toList();
  }
}
