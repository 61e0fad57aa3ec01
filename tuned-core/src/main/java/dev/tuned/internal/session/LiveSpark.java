package dev.tuned.internal.session;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.kryo.ExactKryoSerializer;
import dev.tuned.session.Setting;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * A context that is already running, and perhaps its session.
 *
 * @param all the settings in force, without the context's keys that a session stores but ignores
 */
public record LiveSpark(Map<String, String> all, boolean hasSession) {

  public static Optional<LiveSpark> find() {
    return Sessions.hasEngine() ? Configuration.liveContext().map(LiveSpark::of) : Optional.empty();
  }

  private static LiveSpark of(SparkContext running) {
    Optional<SparkSession> session = Configuration.liveSession();
    Map<String, String> all = new HashMap<>(Configuration.entries(running.getConf()));
    // On a cluster, Tuned's serializer takes its own name out of the context's settings.
    if (running.env().serializer() instanceof ExactKryoSerializer) {
      all.put(ExactKryoSerializer.KEY, ExactKryoSerializer.class.getName());
    }
    // A session starts with the context's other keys too, and may have unset them since.
    all.keySet().removeIf(key -> session.isPresent() && !Configuration.isReadByContext(key));
    session.map(Configuration::entries).orElse(Map.of()).entrySet().stream()
        .filter(entry -> !Configuration.isReadByContext(entry.getKey()))
        .forEach(entry -> all.put(entry.getKey(), entry.getValue()));
    return new LiveSpark(all, session.isPresent());
  }

  /** Returns whether it is too late for Spark to read this key. */
  public boolean isFixed(String key) {
    return Configuration.isReadByContext(key) || (hasSession && Configuration.isReadBySession(key));
  }

  public Optional<String> obstacleTo(Setting setting) {
    boolean holdsAnyway =
        Optional.ofNullable(all.get(setting.key()))
            .or(() -> Configuration.defaultOf(setting.key()))
            .filter(inForce -> Settings.satisfies(inForce, setting))
            .isPresent();
    return holdsAnyway || !isFixed(setting.key())
        ? Optional.empty()
        : Optional.of("Spark is already running; build the session before any other use of Spark");
  }
}
