package dev.tuned;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.compat.OptionalModules;
import dev.tuned.internal.diagnose.report.ApplicationReport;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.jspecify.annotations.Nullable;

/**
 * Gives {@link Tuned#session()} to an application whose code cannot change, in any language.
 *
 * <pre>
 * spark-submit --jars tuned-core.jar --conf spark.plugins=dev.tuned.TunedPlugin job.py
 * </pre>
 *
 * <p>Whatever the application or the launcher sets beats the template. With {@code tuned-delta} and
 * Delta among the jars, the application gets {@code TunedDelta.session()}. Add {@code --conf
 * spark.tuned.native=true} for the native engine.
 *
 * <p>Spark reads a few settings before it starts its plugins. One warning names those, with the
 * flags that set them in time.
 */
public final class TunedPlugin implements SparkPlugin {
  /** For Spark to call. */
  public TunedPlugin() {}

  @Override
  public DriverPlugin driverPlugin() {
    return new Driver();
  }

  /** Tuned itself runs nothing as an executor starts. Comet does, if this plugin has started it. */
  @Override
  public @Nullable ExecutorPlugin executorPlugin() {
    return OptionalModules.cometIfStartedByTuned().map(SparkPlugin::executorPlugin).orElse(null);
  }

  /** Spark has read its list of plugins by now, so this one stands in for Comet's. */
  private static final class Driver implements DriverPlugin {
    private DriverPlugin comet = new DriverPlugin() {};
    private @Nullable SparkContext context;

    @Override
    public Map<String, String> init(SparkContext context, PluginContext plugin) {
      this.context = context;
      PluginSettings.addTo(context.conf());
      OptionalModules.cometIfStartedByTuned().ifPresent(found -> comet = found.driverPlugin());
      return comet.init(context, plugin);
    }

    @Override
    public void registerMetrics(String applicationId, PluginContext plugin) {
      comet.registerMetrics(applicationId, plugin);
      // Spark calls this once the context is whole, and before the application has run anything.
      if (context != null) {
        ApplicationReport.startIfAskedFor(context, Configuration.entries(context.conf()));
      }
    }

    @Override
    public Object receive(Object message) throws Exception {
      return comet.receive(message);
    }

    @Override
    public void shutdown() {
      comet.shutdown();
    }
  }
}
