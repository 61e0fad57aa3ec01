package dev.tuned;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.compat.OptionalModules;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.session.SessionBuilder;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.SparkConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds the template to a context that is starting, as far as Spark will still read it. */
final class PluginSettings {
  private static final Logger LOG = LoggerFactory.getLogger(TunedPlugin.class);
  private static final String PLUGINS = "spark.plugins";
  private static final String SHUFFLE_MANAGER = "spark.shuffle.manager";
  private static final String OFF_HEAP = "spark.memory.offHeap.";

  private PluginSettings() {}

  static void addTo(SparkConf conf) {
    if (!Switches.isOn(Switches.ENABLED, conf.get(Switches.ENABLED, "true"))) {
      return;
    }
    SessionBuilder builder =
        OptionalModules.deltaSession().map(SessionBuilder.class::cast).orElseGet(Tuned::session);
    Map<String, String> wanted = changes(builder, conf);
    Map<String, String> late = new TreeMap<>(Maps.filterKeys(wanted, key -> isTooLate(key, conf)));
    boolean nativeEngineIsLate = late.keySet().stream().anyMatch(PluginSettings::isForComet);
    if (nativeEngineIsLate) {
      wanted = changes(builder.config(Switches.NATIVE, false), conf);
    }
    wanted.forEach(
        (key, value) -> {
          if (key.equals(PLUGINS)) {
            conf.set(OptionalModules.STARTED_COMET, "true");
          } else if (!isTooLate(key, conf)) {
            conf.set(key, value);
          }
        });
    if (!late.isEmpty()) {
      LOG.warn(
          "Spark reads some of Tuned's settings before it starts a plugin, so {}. To set them in"
              + " time, add: {}",
          nativeEngineIsLate ? "the native engine is off" : "they have no effect",
          late.entrySet().stream().map(flag -> "--conf " + flag).collect(joining(" ")));
    }
  }

  /** Returns the settings that the builder would add or change. */
  private static Map<String, String> changes(SessionBuilder builder, SparkConf conf) {
    Map<String, String> given = Configuration.entries(conf);
    // The context has just added its own flags to these, which would look like a late setting.
    SparkConf asked = conf.clone().remove("spark.driver.extraJavaOptions");
    return Maps.filterEntries(
        Configuration.entries(builder.applyTo(asked)),
        setting ->
            !setting.getValue().equals(given.get(setting.getKey()))
                && !Configuration.defaultOf(setting.getKey())
                    .filter(setting.getValue()::equals)
                    .isPresent());
  }

  private static boolean isForComet(String key) {
    return key.equals(SHUFFLE_MANAGER) || key.startsWith(OFF_HEAP);
  }

  /**
   * Spark 4 makes its shuffle and memory managers after it has started the plugins. By then it has
   * sized the executors' containers, which would have no room for more off-heap memory.
   */
  private static boolean isTooLate(String key, SparkConf conf) {
    if (isForComet(key)) {
      String master = conf.get("spark.master");
      boolean inContainers = !(master.startsWith("local") || master.startsWith("spark:"));
      return Configuration.sparkAndScalaVersion().startsWith("3.")
          || (inContainers && key.startsWith(OFF_HEAP));
    }
    return Configuration.isReadByContext(key)
        && !key.equals(PLUGINS)
        && !key.equals("spark.sql.extensions");
  }
}
