package dev.tuned.internal.session;

import com.google.common.math.IntMath;
import dev.tuned.internal.cost.Memory;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The cores and memory that a session will have.
 *
 * @param cores all the cores that the application can get, unless the cluster manager alone knows
 */
public record Resources(boolean local, OptionalInt cores, Memory memory) {
  private static final Pattern LOCAL =
      Pattern.compile("local(?:\\[(?:(\\d+)|\\*)(?:\\s*,\\s*\\d+)?\\])?");

  public static Resources of(Settings settings) {
    String master = settings.get("spark.master").orElse("");
    Matcher local = LOCAL.matcher(master);
    if (!local.matches()) {
      return new Resources(false, clusterCores(settings), Memory.ofCluster(settings::get));
    }
    int threads =
        local.group(1) != null
            ? Integer.parseInt(local.group(1))
            : master.contains("*") ? Runtime.getRuntime().availableProcessors() : 1;
    return new Resources(true, OptionalInt.of(threads), Memory.ofLocal(settings::get, threads));
  }

  private static OptionalInt clusterCores(Settings settings) {
    int each = settings.count("spark.executor.cores").orElse(1);
    Optional<Integer> executors =
        settings.count(
            settings.isOn(ExecutorSizes.DYNAMIC_ALLOCATION, false)
                ? ExecutorSizes.MAX_EXECUTORS
                : ExecutorSizes.INSTANCES);
    return Stream.of(
            settings.count("spark.cores.max"),
            executors.map(count -> IntMath.saturatedMultiply(count, each)))
        .flatMap(Optional::stream)
        .mapToInt(Integer::intValue)
        .min();
  }
}
