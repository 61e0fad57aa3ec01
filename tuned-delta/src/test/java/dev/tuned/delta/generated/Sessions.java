package dev.tuned.delta.generated;

import dev.tuned.delta.DeltaSpark;
import dev.tuned.internal.runtime.TunedKeys;
import io.delta.sql.DeltaSparkSessionExtension;
import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.Option;

/**
 * Sessions with Tuned's template, and sessions with Delta but nothing of Tuned's. They share one
 * context, and so its serializer.
 */
final class Sessions {
  private static final String ANSI = "spark.sql.ansi.enabled";
  private static final String COMPILED = "spark.sql.codegen.wholeStage";
  private static final String BROADCAST = "spark.sql.autoBroadcastJoinThreshold";

  /** With these, the template's rules fire on a few dozen rows. */
  private static final Map<String, String> LOW_THRESHOLDS =
      Map.of(
          "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "100",
          "spark.sql.adaptive.skewJoin.skewedPartitionFactor", "1");

  private final SparkSession template = DeltaSpark.SESSION;
  private final SparkSession withoutTuned = withDeltaAlone(template);
  private final Map<Map<String, String>, SparkSession> tuned = new HashMap<>();
  private final Map<Map<String, String>, SparkSession> plain = new HashMap<>();

  /** Returns the settings of a job, which both of its sessions have. */
  static Map<String, String> settings(Dice dice) {
    return new TreeMap<>(
        Map.of(
            ANSI,
            dice.pick("true", "false"),
            COMPILED,
            dice.pick("true", "false"),
            BROADCAST,
            dice.pick("10m", "-1", "-1"),
            TunedKeys.FORCE_APPLY,
            dice.pick("true", "true", "false")));
  }

  /** Returns settings of the same meaning, under which plain Spark makes other plans. */
  static List<Map<String, String>> otherPlans(Map<String, String> settings) {
    return List.of("10m", "-1").stream()
        .flatMap(
            broadcast ->
                List.of("true", "false").stream()
                    .map(
                        adaptive ->
                            Map.of(
                                ANSI,
                                settings.get(ANSI),
                                COMPILED,
                                adaptive,
                                BROADCAST,
                                broadcast,
                                "spark.sql.adaptive.enabled",
                                adaptive)))
        .toList();
  }

  SparkSession tuned(Map<String, String> settings) {
    return active(tuned.computeIfAbsent(settings, this::newTuned));
  }

  SparkSession plain(Map<String, String> settings) {
    return active(plain.computeIfAbsent(settings, this::newPlain));
  }

  /** Delta plans its own queries in the active session. */
  private static SparkSession active(SparkSession spark) {
    SparkSession.setActiveSession(spark);
    return spark;
  }

  private SparkSession newTuned(Map<String, String> settings) {
    SparkSession spark = template.newSession();
    spark.conf().set(TunedKeys.EXCLUDED, "");
    LOW_THRESHOLDS.forEach((key, value) -> spark.conf().set(key, value));
    return with(settings, spark);
  }

  /** A new session starts from the context's settings, which hold the template. */
  private SparkSession newPlain(Map<String, String> settings) {
    SparkSession spark = withoutTuned.newSession();
    Arrays.stream(spark.sparkContext().getConf().getAll())
        .map(entry -> entry._1())
        .filter(key -> key.startsWith("spark.sql.") && spark.conf().isModifiable(key))
        .filter(key -> !key.matches("spark\\.sql\\.(catalog|artifact)\\..*"))
        .forEach(key -> spark.conf().unset(key));
    spark.conf().set("spark.tuned.enabled", false);
    return with(settings, spark);
  }

  private static SparkSession with(Map<String, String> settings, SparkSession spark) {
    spark.conf().set("spark.sql.shuffle.partitions", 3);
    settings.forEach((key, value) -> spark.conf().set(key, value));
    return spark;
  }

  /** Spark's builder and its shorter constructors would each load Tuned's extensions. */
  private static SparkSession withDeltaAlone(SparkSession model) {
    SparkSessionExtensions extensions = new SparkSessionExtensions();
    new DeltaSparkSessionExtension().apply(extensions);
    Constructor<?> longest =
        Arrays.stream(model.getClass().getConstructors())
            .max(Comparator.comparingInt(Constructor::getParameterCount))
            .orElseThrow();
    Object noOptions = scala.collection.immutable.Map$.MODULE$.empty();
    Object[] arguments = {
      model.sparkContext(), Option.empty(), Option.empty(), extensions, noOptions, noOptions
    };
    try {
      return (SparkSession)
          longest.newInstance(Arrays.copyOf(arguments, longest.getParameterCount()));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }
}
