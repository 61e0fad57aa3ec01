package dev.tuned.internal.compat;

import java.lang.reflect.InvocationTargetException;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds by name the jars that an application may have, and that core cannot depend on. */
public final class OptionalModules {
  /** Comet's plugin. */
  public static final String COMET_PLUGIN = "org.apache.spark.CometPlugin";

  /** Tells the executors that Tuned's plugin stands in for Comet's. */
  public static final String STARTED_COMET = "spark.plugins.internal.conf.dev.tuned.startedComet";

  private static final Logger LOG = LoggerFactory.getLogger(OptionalModules.class);

  private OptionalModules() {}

  /** Returns {@code TunedDelta.session()}, if {@code tuned-delta} is there and Delta fits Spark. */
  public static Optional<Object> deltaSession() {
    try {
      return Optional.of(load("dev.tuned.delta.TunedDelta").getMethod("session").invoke(null));
    } catch (ClassNotFoundException absent) {
      return Optional.empty();
    } catch (InvocationTargetException e) {
      // Tuned's refusals name only versions, classes and a jar's file. Other messages are unknown.
      Throwable cause = e.getTargetException();
      LOG.warn(
          "Delta's settings are left out. {}",
          cause instanceof IllegalStateException ? cause.getMessage() : cause.getClass().getName());
      return Optional.empty();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /** Returns Comet's plugin, if the settings of this driver or executor leave it to Tuned's. */
  public static Optional<SparkPlugin> cometIfStartedByTuned() {
    if (!SparkEnv.get().conf().contains(STARTED_COMET)) {
      return Optional.empty();
    }
    try {
      return Optional.of(
          load(COMET_PLUGIN).asSubclass(SparkPlugin.class).getConstructor().newInstance());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name, true, Utils.getContextOrSparkClassLoader());
  }
}
