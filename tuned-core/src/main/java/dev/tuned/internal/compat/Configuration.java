package dev.tuned.internal.compat;

import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.internal.SQLConf$;
import org.apache.spark.util.VersionUtils;
import scala.Option;
import scala.Tuple2;

/** What Spark knows about its own settings, and which of it is running. */
public final class Configuration {
  private static final Set<String> UNDECLARED_CONTEXT_KEYS =
      Set.of("spark.master", "spark.app.name", "spark.local.dir", "spark.sql.extensions");

  static {
    // Spark declares its keys in static initializers.
    Members.object("org.apache.spark.internal.config.package");
    Members.object("org.apache.spark.internal.config.Kryo");
    Members.object("org.apache.spark.internal.config.UI");
    Members.object("org.apache.spark.sql.internal.StaticSQLConf");
  }

  private Configuration() {}

  public static Map<String, String> entries(SparkConf conf) {
    return Arrays.stream(conf.getAll()).collect(Collectors.toMap(Tuple2::_1, Tuple2::_2));
  }

  public static Map<String, String> entries(SparkSession spark) {
    return Scala.map(spark.conf().getAll(), String.class, String.class);
  }

  public static Optional<SparkContext> liveContext() {
    return Scala.optional(SparkContext$.MODULE$.getActive())
        .filter(context -> !context.isStopped());
  }

  public static Optional<SparkSession> liveSession() {
    return running(SparkSession.getActiveSession())
        .or(() -> running(SparkSession.getDefaultSession()));
  }

  private static Optional<SparkSession> running(Option<SparkSession> session) {
    return Scala.optional(session)
        .filter(spark -> !Sessions.isConnect(spark) && !spark.sparkContext().isStopped());
  }

  /** Returns whether the key is read once, from the settings that the context starts with. */
  public static boolean isReadByContext(String key) {
    return UNDECLARED_CONTEXT_KEYS.contains(key)
        || key.startsWith("spark.hadoop.")
        || key.startsWith("spark.executorEnv.")
        || (ConfigEntry.findEntry(key) != null && !SQLConf$.MODULE$.containsConfigKey(key));
  }

  /** Returns whether the key is read once, when a session starts. */
  public static boolean isReadBySession(String key) {
    return SQLConf.isStaticConfigKey(key) || key.equals("spark.sql.catalog.spark_catalog");
  }

  public static Optional<String> defaultOf(String key) {
    return Optional.<ConfigEntry<?>>ofNullable(ConfigEntry.findEntry(key))
        .map(ConfigEntry::defaultValueString);
  }

  /** Returns the versions as artifact names spell them, such as {@code 4.1_2.13}. */
  public static String sparkAndScalaVersion() {
    String spark = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    String scalaVersion = scala.util.Properties.versionNumberString();
    return minor(spark) + "_" + minor(scalaVersion);
  }

  private static String minor(String version) {
    return VersionUtils.majorVersion(version) + "." + VersionUtils.minorVersion(version);
  }
}
