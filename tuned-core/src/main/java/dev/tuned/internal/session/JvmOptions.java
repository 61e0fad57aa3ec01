package dev.tuned.internal.session;

import dev.tuned.internal.runtime.Launch;
import dev.tuned.session.Setting;
import dev.tuned.size.DataSize;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.launcher.JavaModuleOptions;

/** What only the launcher of this JVM could have given it. */
public final class JvmOptions {
  private static final String DRIVER_MEMORY = "spark.driver.memory";
  private static final Map<String, String> LAUNCHER_FLAGS =
      Map.of(
          DRIVER_MEMORY,
          "--driver-memory to spark-submit, or -Xmx to java",
          "spark.driver.extraJavaOptions",
          "--driver-java-options to spark-submit",
          "spark.driver.extraClassPath",
          "--driver-class-path to spark-submit",
          "spark.driver.extraLibraryPath",
          "--driver-library-path to spark-submit");
  private static final Module JAVA_BASE = Object.class.getModule();
  private static final Module SPARK = JavaModuleOptions.class.getModule();

  private JvmOptions() {}

  /** Fails, with the flags to paste, in a JVM that Spark cannot run in. */
  public static void requireAccessForSpark() {
    if (!JAVA_BASE.isExported("sun.nio.ch", SPARK)) {
      throw new IllegalStateException("Spark cannot run in this JVM: " + missingFlags());
    }
  }

  /** Returns why a driver setting comes too late, if it does. */
  public static Optional<String> obstacleTo(Setting setting) {
    String flag = LAUNCHER_FLAGS.get(setting.key());
    if (flag == null || setting.origin() == Setting.Origin.LIVE_SESSION || wasApplied(setting)) {
      return Optional.empty();
    }
    return Optional.of("this JVM is already running; pass " + flag);
  }

  private static boolean wasApplied(Setting setting) {
    if (Launch.wasSubmitted()) {
      return setting.origin() != Setting.Origin.CODE
          || setting.value().equals(System.getProperty(setting.key()));
    }
    return setting.key().equals(DRIVER_MEMORY) && isThisHeap(DataSize.parse(setting.value()));
  }

  /** Collectors report up to an eighth less than -Xmx. */
  private static boolean isThisHeap(DataSize asked) {
    DataSize heap = DataSize.ofBytes(Runtime.getRuntime().maxMemory());
    return !heap.exceeds(asked) && heap.exceeds(asked.times(0.87));
  }

  private static String missingFlags() {
    return "it was started without Spark's module flags. Use spark-submit, or give java these: "
        + Arrays.stream(JavaModuleOptions.defaultModuleOptions().split("\\s+", -1))
            .filter(flag -> flag.startsWith("--add-opens") || flag.startsWith("-D"))
            .collect(Collectors.joining(" "));
  }
}
