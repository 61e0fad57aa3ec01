package dev.tuned.internal.session;

import static dev.tuned.session.Setting.template;

import com.sun.management.OperatingSystemMXBean;
import dev.tuned.internal.comet.NativeGuards;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.compat.OptionalModules;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.session.Setting;
import dev.tuned.size.DataSize;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.util.Utils;

/** Sets up Apache DataFusion Comet, which Tuned knows only by the names of its settings. */
public final class NativeEngine {
  static final String PLUGINS = "spark.plugins";

  private NativeEngine() {}

  /** Returns whether to set Comet up. If it is wanted but cannot run, the switch says why. */
  public static boolean isWantedAndPossible(Settings settings) {
    if (!settings.isOn(Switches.NATIVE, false)) {
      return false;
    }
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Optional<String> obstacle =
        obstacle(
                resource -> loader.getResource(resource) != null,
                Configuration.sparkAndScalaVersion(),
                System.getProperty("os.name"),
                System.getProperty("os.arch"))
            .or(NativeEngine::obstacleToTheGuards);
    settings.replaceAll(
        setting ->
            setting.key().equals(Switches.NATIVE)
                ? obstacle.map(setting::blockedBy).orElse(setting)
                : setting);
    return obstacle.isEmpty();
  }

  /** Spark only warns of an extension that it cannot load, and Comet would then run unguarded. */
  private static Optional<String> obstacleToTheGuards() {
    return Optional.of("Spark cannot load Tuned's classes; pass its jar with --jars")
        .filter(cause -> !Utils.classIsLoadable(NativeGuards.class.getName()));
  }

  static Optional<String> obstacle(
      Predicate<String> hasResource, String sparkAndScala, String system, String architecture) {
    String remedy =
        "put org.apache.datafusion:comet-spark-spark%s:1.2.0 on the class path of the driver and the"
                .formatted(sparkAndScala)
            + " executors";
    if (!hasResource.test(OptionalModules.COMET_PLUGIN.replace('.', '/') + ".class")) {
      return Optional.of("Comet's jar is missing; " + remedy);
    }
    Predicate<String> isBuiltFor =
        versions ->
            hasResource.test(
                "META-INF/maven/org.apache.datafusion/comet-spark-spark%s/pom.properties"
                    .formatted(versions));
    if (!isBuiltFor.test(sparkAndScala)
        && Stream.of("3.4_2.12", "3.5_2.12", "3.5_2.13", "4.0_2.13", "4.1_2.13", "4.2_2.13")
            .anyMatch(isBuiltFor)) {
      return Optional.of("Comet's jar was built for another Spark; instead " + remedy);
    }
    String library =
        system.toLowerCase(Locale.ROOT).startsWith("mac")
            ? "darwin/%s/libcomet.dylib".formatted(architecture)
            : "%s/%s/libcomet.so".formatted(system.toLowerCase(Locale.ROOT), architecture);
    if (!hasResource.test("org/apache/comet/" + library)) {
      return Optional.of(
          "Comet's jar has no library for %s on %s; run on Linux (amd64 or aarch64), or build Comet"
                  .formatted(system, architecture)
              + " for this platform");
    }
    return Optional.empty();
  }

  public static List<Setting> settings(Resources resources) {
    List<Setting> settings = new ArrayList<>();
    settings.add(template(PLUGINS, OptionalModules.COMET_PLUGIN, "Runs operators in Comet."));
    settings.add(
        template(
            "spark.shuffle.manager",
            "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
            "Keeps data in columns from stage to stage."));
    settings.add(template("spark.memory.offHeap.enabled", true, "Comet works outside the heap."));
    settings.add(
        template(
            "spark.memory.offHeap.size",
            offHeap(resources).megabytes() + "m",
            "As much as the heap, and on one machine at most half of what the heap leaves."));
    settings.add(
        template(
            "spark.comet.exec.strictFloatingPoint",
            true,
            "Leaves to Spark the floating-point operations that Comet answers differently."));
    settings.add(
        template(
            "spark.comet.convert.csv.enabled",
            true,
            "Keeps a query in Comet when one of its tables is CSV."));
    settings.add(
        template(
            "spark.comet.shuffle.convertFromSparkPlan.enabled",
            false,
            "Leaves Spark's own rows to its shuffle, as Comet's alters text that is not UTF-8."));
    settings.add(
        template(
            "spark.comet.convert.broadcastBuildSide.enabled",
            false,
            "Leaves a broadcast of ORC to Spark, as Comet's alters text that is not UTF-8."));
    settings.add(
        template(
            "spark.comet.scan.icebergNative.enabled",
            false,
            "Leaves Iceberg to its own reader, as Comet's fails on text that is not UTF-8."));
    settings.add(
        template(
            "spark.sql.extensions",
            NativeGuards.class.getName(),
            "Leaves to Spark the files, expressions and operators that Comet answers differently."));
    return settings;
  }

  private static DataSize offHeap(Resources resources) {
    long heap = resources.memory().executorHeap().bytes();
    if (!resources.local()) {
      return DataSize.ofBytes(heap);
    }
    long machine =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    return DataSize.ofBytes(Math.max(256L << 20, Math.min(heap, (machine - heap) / 2)));
  }
}
