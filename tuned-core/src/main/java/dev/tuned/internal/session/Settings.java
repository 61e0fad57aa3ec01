package dev.tuned.internal.session;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.session.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Settings gathered from several origins. The first value for a key wins; lists are merged. */
public final class Settings {
  private static final Set<String> LISTS =
      Set.of(
          "spark.archives",
          "spark.extraListeners",
          "spark.files",
          "spark.jars",
          "spark.jars.packages",
          NativeEngine.PLUGINS,
          "spark.sql.extensions",
          "spark.sql.queryExecutionListeners",
          "spark.sql.streaming.streamingQueryListeners");
  private static final Splitter COMMAS = Splitter.on(',').trimResults().omitEmptyStrings();

  private final Map<String, Setting> byKey = new TreeMap<>();

  /** Adds a setting of lower precedence than those already here. */
  public void add(Setting lower) {
    byKey.merge(lower.key(), lower, Settings::combine);
  }

  /** Adds a setting of higher precedence than those already here. */
  public void override(Setting higher) {
    byKey.merge(higher.key(), higher, (lower, same) -> combine(higher, lower));
  }

  public void replaceAll(UnaryOperator<Setting> change) {
    byKey.replaceAll((key, setting) -> change.apply(setting));
  }

  public List<Setting> all() {
    return List.copyOf(byKey.values());
  }

  public Optional<String> get(String key) {
    return Optional.ofNullable(byKey.get(key)).map(setting -> setting.value().strip());
  }

  public boolean isOn(String key, boolean otherwise) {
    return get(key).map(value -> Obstacles.isOn(key, value)).orElse(otherwise);
  }

  Optional<Integer> count(String key) {
    Optional<String> text = get(key);
    Optional<Integer> count = text.map(Ints::tryParse);
    checkArgument(
        count.isPresent() || text.isEmpty(),
        "%s is no count: '%s'. Set it to a whole number.",
        key,
        text.orElse(""));
    return count;
  }

  /** Returns whether a value that is in force gives everything that the setting asks for. */
  static boolean satisfies(String inForce, Setting wanted) {
    return LISTS.contains(wanted.key())
        ? COMMAS.splitToList(inForce).containsAll(COMMAS.splitToList(wanted.value()))
        : inForce.strip().equalsIgnoreCase(wanted.value().strip());
  }

  private static Setting combine(Setting higher, Setting lower) {
    if (higher.value().equals(lower.value()) && higher.origin() == Setting.Origin.LIVE_SESSION) {
      return lower;
    }
    if (!LISTS.contains(higher.key()) || satisfies(higher.value(), lower)) {
      return higher;
    }
    // Lower entries go first, so that the user's own extensions get the last word.
    String merged =
        Stream.of(lower, higher)
            .flatMap(setting -> COMMAS.splitToStream(setting.value()))
            .distinct()
            .collect(joining(","));
    String reason = higher.reason() + " Merged with " + lower.origin() + ": " + lower.reason();
    return new Setting(higher.key(), merged, higher.origin(), reason);
  }
}
