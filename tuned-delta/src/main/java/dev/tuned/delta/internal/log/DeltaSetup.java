package dev.tuned.delta.internal.log;

import dev.tuned.internal.runtime.Obstacles;
import java.security.CodeSource;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.package$;
import org.apache.spark.sql.SparkSession;

/** Checks that Delta is installed and switched on. It loads without Delta on the class path. */
public final class DeltaSetup {
  public static final String EXTENSIONS_KEY = "spark.sql.extensions";
  public static final String EXTENSION = "io.delta.sql.DeltaSparkSessionExtension";
  public static final String TUNEDS_EXTENSION = "dev.tuned.delta.internal.DeltaExtension";
  public static final String CATALOG_KEY = "spark.sql.catalog.spark_catalog";
  public static final String CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog";

  private static final String USE_SESSION = "Start the session with TunedDelta.session(), or ";
  private static final Pattern JAR =
      Pattern.compile(
          "delta-(?:spark|core)_(?:(?<spark>\\d+\\.\\d+)_)?(?<scala>2\\.1\\d)"
              + "-(?<delta>\\d+\\.\\d+)[\\w.+-]*\\.jar");

  /** What every call needs, whatever the caller's session says. */
  private static final Map<String, String> PRIVATE_SETTINGS =
      Map.of(
          // "${...}" in a path or a name is just text.
          "spark.sql.variable.substitute", "false",
          // Only Spark's own reader knows of deletion vectors and mapped columns.
          "spark.comet.enabled", "false");

  private DeltaSetup() {}

  /** Checks the set-up, then does the work in a copy of the session that it is free to change. */
  public static <T> T inPrivateSession(SparkSession spark, Function<SparkSession, T> work) {
    if (Obstacles.isConnect(spark)) {
      throw new IllegalStateException(
          "A Spark Connect client cannot read Delta's log. Run this in a classic Spark session.");
    }
    checkJar(DeltaSetup.class.getClassLoader());
    try {
      checkSession(spark);
      return DeltaInternals.inCopyOf(spark, PRIVATE_SETTINGS, work);
    } catch (IncompatibleClassChangeError | NoClassDefFoundError e) {
      throw doesNotLink(e);
    }
  }

  public static void checkJar(ClassLoader loader) {
    String spark = package$.MODULE$.SPARK_VERSION_SHORT();
    try {
      Class<?> extension = Class.forName(EXTENSION, false, loader);
      Optional.ofNullable(extension.getProtectionDomain().getCodeSource())
          .map(CodeSource::getLocation)
          .ifPresent(jar -> checkBuild(jar.toString(), spark, sparkScala()));
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(
          "Delta Lake is not on the class path. " + remedy(spark, sparkScala()), e);
    } catch (LinkageError e) {
      throw doesNotLink(e);
    }
  }

  /** Only its file name says which Spark a Delta jar is for. A repackaged one passes. */
  public static void checkBuild(String jar, String spark, String scala) {
    Matcher name = JAR.matcher(jar);
    if (name.find() && !(name.group("scala").equals(scala) && fits(name, minor(spark)))) {
      throw new IllegalStateException(
          "%s is built for another Spark than this one, %s with Scala %s. %s"
              .formatted(name.group(), spark, scala, remedy(spark, scala)));
    }
  }

  private static boolean fits(Matcher jar, String spark) {
    String delta = jar.group("delta");
    if (jar.group("spark") != null) {
      return jar.group("spark").equals(spark);
    }
    return switch (spark) {
      case "3.5" -> delta.startsWith("3.");
      case "4.0" -> delta.equals("4.0");
      default -> delta.compareTo("4.0") > 0;
    };
  }

  private static void checkSession(SparkSession spark) {
    if (!DeltaInternals.understandsOptimize(spark)) {
      throw new IllegalStateException(
          "This session lacks Delta's extension. %sadd %s to %s before it starts."
              .formatted(USE_SESSION, EXTENSION, EXTENSIONS_KEY));
    }
    if (spark.conf().get(CATALOG_KEY, "builtin").equalsIgnoreCase("builtin")) {
      throw new IllegalStateException(
          "This session lacks Delta's catalog. %sset %s to %s before it starts."
              .formatted(USE_SESSION, CATALOG_KEY, CATALOG));
    }
  }

  private static IllegalStateException doesNotLink(LinkageError cause) {
    String spark = package$.MODULE$.SPARK_VERSION_SHORT();
    return new IllegalStateException(
        "Delta Lake does not link (%s), so it may be built for another Spark than %s. %s"
            .formatted(cause, spark, remedy(spark, sparkScala())),
        cause);
  }

  private static String remedy(String spark, String scala) {
    String artifact =
        minor(spark).equals("3.5") ? scala + ":3.3.3" : minor(spark) + "_" + scala + ":4.4.1";
    return "Use io.delta:delta-spark_" + artifact + ", as a dependency or with --packages.";
  }

  private static String minor(String version) {
    return version.replaceFirst("^(\\d+\\.\\d+).*", "$1");
  }

  private static String sparkScala() {
    ClassLoader loader = SparkSession.class.getClassLoader();
    return loader.getResource("scala/collection/IterableOnce.class") == null ? "2.12" : "2.13";
  }
}
