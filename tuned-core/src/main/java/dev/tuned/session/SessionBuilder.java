package dev.tuned.session;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.diagnose.report.ApplicationReport;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TemplateSwitch;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.internal.session.ExecutorSizes;
import dev.tuned.internal.session.JvmOptions;
import dev.tuned.internal.session.LiveSpark;
import dev.tuned.internal.session.NativeEngine;
import dev.tuned.internal.session.Resources;
import dev.tuned.internal.session.Settings;
import dev.tuned.internal.session.Template;
import dev.tuned.session.Setting.Origin;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a session whose settings fit the cores and memory that it will have.
 *
 * <p>{@link #config} beats {@code --conf} and {@code spark-defaults.conf}, which beat Tuned's
 * template. Settings that hold lists, such as {@code spark.sql.extensions}, are merged. With no
 * master given, Spark runs on {@code local[*]}. No call starts a Spark job.
 */
public final class SessionBuilder {
  private static final Logger LOG = LoggerFactory.getLogger(SessionBuilder.class);
  private static final String MASTER = "spark.master";

  private final Settings code = new Settings();
  private final List<Setting> required = new ArrayList<>();
  private final List<Setting> suggested = new ArrayList<>();
  private final List<Setting> suggestedLocally = new ArrayList<>();
  private @Nullable ExecutorSizes nodes;
  private boolean sizesExecutors;
  private boolean hive;
  private boolean strict;

  private SessionBuilder() {}

  /** Starts a builder. {@code Tuned.session()} is the usual way here. */
  public static SessionBuilder create() {
    return new SessionBuilder();
  }

  /** Names the application. */
  public SessionBuilder appName(String name) {
    return config("spark.app.name", name);
  }

  /** Sets the master, which is better left to {@code spark-submit}. */
  public SessionBuilder master(String master) {
    return config(MASTER, master);
  }

  /** Sets a Spark setting, over both the launcher and the template. */
  public SessionBuilder config(String key, String value) {
    return set(key, value);
  }

  private SessionBuilder set(String key, Object value) {
    checkArgument(key != null && !key.isBlank(), "A setting has no key: '%s'. Name it.", key);
    checkArgument(value != null, "The value of %s is null. Give one, or leave it unset.", key);
    code.override(new Setting(key.strip(), value.toString(), Origin.CODE, "Set in code."));
    return this;
  }

  /** Sets a Spark setting, over both the launcher and the template. */
  public SessionBuilder config(String key, long value) {
    return config(key, Long.toString(value));
  }

  /** Sets a Spark setting, over both the launcher and the template. */
  public SessionBuilder config(String key, double value) {
    return config(key, Double.toString(value));
  }

  /** Sets a Spark setting, over both the launcher and the template. */
  public SessionBuilder config(String key, boolean value) {
    return config(key, Boolean.toString(value));
  }

  /** Sets each of these settings, over both the launcher and the template. */
  public SessionBuilder config(Map<String, ?> settings) {
    settings.forEach((key, value) -> set(key, value));
    return this;
  }

  /** Sets each of these settings, over both the launcher and the template. */
  public SessionBuilder config(SparkConf conf) {
    return config(Configuration.entries(conf));
  }

  /** Uses a Hive metastore, as Spark's builder does. */
  public SessionBuilder enableHiveSupport() {
    hive = true;
    return config("spark.sql.catalogImplementation", "hive");
  }

  /**
   * Sets each executor's heap, such as {@code 8g}, and adds a quarter as overhead.
   *
   * @throws IllegalArgumentException if this is no size, or less than Spark's least of 450 MB
   */
  public SessionBuilder executorMemory(String size) {
    return executorMemory(DataSize.parse(size));
  }

  /** Sets each executor's heap, as {@link #executorMemory(String)} does. */
  public SessionBuilder executorMemory(DataSize heap) {
    checkArgument(
        !ExecutorSizes.SMALLEST_HEAP.exceeds(heap),
        "An executor cannot run in %s. Give at least %s, with its unit.",
        heap,
        ExecutorSizes.SMALLEST_HEAP);
    sizesExecutors = true;
    long megabytes = heap.megabytes();
    return config(
        ExecutorSizes.MEMORY, megabytes % 1024 == 0 ? megabytes / 1024 + "g" : megabytes + "m");
  }

  /**
   * Derives the number of executors, their cores, heap and overhead from the cluster's nodes. Like
   * the template, the derived values give way to any that are set.
   *
   * @param cores all the cores of one node
   * @param memory all the memory of one node, such as {@code 64g}
   * @throws IllegalArgumentException if no executor fits
   */
  public SessionBuilder nodes(int count, int cores, String memory) {
    return nodes(count, cores, DataSize.parse(memory));
  }

  /** Sizes the executors, as {@link #nodes(int, int, String)} does. */
  public SessionBuilder nodes(int count, int cores, DataSize memory) {
    nodes = new ExecutorSizes(count, cores, memory);
    sizesExecutors = true;
    return this;
  }

  /**
   * Runs queries on Apache DataFusion Comet, as {@code --conf spark.tuned.native=true} does. Where
   * Comet cannot load, a warning gives the remedy and Spark's own engine runs.
   */
  public SessionBuilder nativeEngine() {
    return require(Switches.NATIVE, "true", "Asked for by nativeEngine().");
  }

  /** Throws, in place of the warning, when a setting cannot take effect. */
  public SessionBuilder strict() {
    strict = true;
    return this;
  }

  /** Extends the template: this value gives way to any other, and to Tuned being switched off. */
  public SessionBuilder template(String key, String value, String reason) {
    suggested.add(Setting.template(key, value, reason));
    return this;
  }

  /** Like {@link #template}, for a setting that suits a local master but not a cluster. */
  public SessionBuilder templateOnOneMachine(String key, String value, String reason) {
    suggestedLocally.add(Setting.template(key, value, reason));
    return this;
  }

  /** Like {@link #template}, for a setting that the job needs even with Tuned switched off. */
  public SessionBuilder require(String key, String value, String reason) {
    required.add(Setting.template(key, value, reason));
    return this;
  }

  /** Returns what {@link #getOrCreate} would do now, or has done. It starts and changes nothing. */
  public Explanation explain() {
    return new Explanation(resolve(launchSettings(), LiveSpark.find()));
  }

  /**
   * Starts a session, or returns the live one with those settings that can still apply. One warning
   * names any that cannot.
   *
   * @throws IllegalStateException if the JVM lacks Spark's flags, or under {@link #strict} if a
   *     setting cannot take effect; nothing has been started or changed then
   */
  public SparkSession getOrCreate() {
    JvmOptions.requireAccessForSpark();
    Optional<LiveSpark> live = LiveSpark.find();
    Settings settings = resolve(launchSettings(), live);
    SparkSession.Builder builder = SparkSession.builder();
    if (hive && live.isEmpty()) {
      builder.enableHiveSupport();
    }
    effective(settings).stream()
        .filter(setting -> live.filter(spark -> spark.isFixed(setting.key())).isEmpty())
        .forEach(setting -> builder.config(setting.key(), setting.value()));
    SparkSession spark = builder.getOrCreate();
    if (!Sessions.isConnect(spark) && settings.get(TunedKeys.REPORT_DIR).isPresent()) {
      ApplicationReport.startIfAskedFor(spark.sparkContext(), Configuration.entries(spark));
    }
    return spark;
  }

  /**
   * Adds the settings to a {@code SparkConf}, for code that makes its own context. What it holds
   * already beats the template.
   *
   * @return the same {@code SparkConf}
   * @throws IllegalStateException under {@link #strict}, if a setting cannot take effect
   */
  public SparkConf applyTo(SparkConf conf) {
    Settings settings = resolve(Configuration.entries(conf), Optional.empty());
    effective(settings).forEach(setting -> conf.set(setting.key(), setting.value()));
    return conf;
  }

  private static Map<String, String> launchSettings() {
    return Sessions.hasEngine() ? Configuration.entries(new SparkConf()) : Map.of();
  }

  private Settings resolve(Map<String, String> given, Optional<LiveSpark> live) {
    Settings settings = new Settings();
    code.all().forEach(settings::add);
    live.map(LiveSpark::all)
        .orElse(Map.of())
        .forEach(
            (key, value) -> settings.add(new Setting(key, value, Origin.LIVE_SESSION, "Kept.")));
    given.forEach((key, value) -> settings.add(givenSetting(key, value)));
    if (!Sessions.hasEngine()
        || settings.get("spark.remote").isPresent()
        || System.getenv("SPARK_REMOTE") != null) {
      LOG.info("session: the template is left out, because a Spark Connect server has its own");
      return settings;
    }
    fillGaps(settings);
    settings.replaceAll(
        setting ->
            setting
                .obstacle()
                .or(() -> TunedKeys.problemWith(setting.key(), setting.value()))
                .or(() -> JvmOptions.obstacleTo(setting))
                .or(() -> live.flatMap(spark -> spark.obstacleTo(setting)))
                .map(setting::blockedBy)
                .orElse(setting));
    return settings;
  }

  private static Setting givenSetting(String key, String value) {
    return value.equals(System.getProperty(key))
        ? new Setting(key, value, Origin.LAUNCHER, "Set at launch.")
        : new Setting(key, value, Origin.CODE, "Set on the SparkConf.");
  }

  /** Each step sees the values of those before it, and never replaces them. */
  private void fillGaps(Settings settings) {
    settings.add(Setting.template(MASTER, "local[*]", "No master was given."));
    required.forEach(settings::add);
    boolean enabled = settings.isOn(Obstacles.ENABLED, true);
    boolean nativeEngine = enabled && NativeEngine.isWantedAndPossible(settings);
    if (nodes != null) {
      nodes.settings(settings, nativeEngine).forEach(settings::add);
    }
    if (sizesExecutors) {
      ExecutorSizes.overhead(settings).forEach(settings::add);
    }
    if (nativeEngine) {
      NativeEngine.settings(Resources.of(settings)).forEach(settings::add);
      settings.add(
          Setting.template(
              TemplateSwitch.COMET, true, "Set to false while Tuned is switched off."));
    }
    if (enabled) {
      Resources resources = Resources.of(settings);
      suggested.forEach(settings::add);
      if (resources.local()) {
        suggestedLocally.forEach(settings::add);
      }
      Template.settings(settings, resources).forEach(settings::add);
    }
  }

  /** Returns the settings that can take effect, after reporting the others. */
  private List<Setting> effective(Settings settings) {
    Map<String, String> keysByObstacle =
        settings.all().stream()
            .filter(setting -> !setting.tookEffect())
            .collect(
                groupingBy(
                    setting -> setting.obstacle().orElseThrow(),
                    TreeMap::new,
                    mapping(Setting::key, joining(", "))));
    if (!keysByObstacle.isEmpty()) {
      String message =
          keysByObstacle.entrySet().stream()
              .map(entry -> "No effect from " + entry.getValue() + ": " + entry.getKey() + ".")
              .collect(joining(" "));
      if (strict) {
        throw new IllegalStateException(message);
      }
      LOG.warn("{}", message);
    }
    settings.all().forEach(setting -> TunedKeys.reported(setting.key(), setting.value()));
    return settings.all().stream()
        .filter(Setting::tookEffect)
        .flatMap(this::withItsRecord)
        .toList();
  }

  /** The session keeps a record of the template's values, to withdraw them when switched off. */
  private Stream<Setting> withItsRecord(Setting setting) {
    boolean suggestion =
        setting.origin() == Origin.TEMPLATE
            && required.stream().noneMatch(needed -> needed.key().equals(setting.key()));
    return suggestion && TemplateSwitch.canWithdraw(setting.key(), setting.value())
        ? Stream.of(
            setting,
            Setting.template(TemplateSwitch.RECORD + setting.key(), setting.value(), "A record."))
        : Stream.of(setting);
  }
}
