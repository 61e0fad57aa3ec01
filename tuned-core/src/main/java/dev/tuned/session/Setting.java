package dev.tuned.session;

import java.util.Optional;

/**
 * One Spark setting, and how it came about.
 *
 * @param obstacle why the value does not take effect, and what to do; empty when it does
 */
public record Setting(
    String key, String value, Origin origin, String reason, Optional<String> obstacle) {

  /** Where a value came from. An earlier origin beats a later one. */
  public enum Origin {
    /** The builder's own calls, or the {@code SparkConf} handed to it. */
    CODE("code"),
    /** What a session or context that is already running was given. */
    LIVE_SESSION("live session"),
    /** {@code --conf} and {@code spark-defaults.conf}, which arrive as system properties. */
    LAUNCHER("--conf or system property"),
    /** Tuned. */
    TEMPLATE("template");

    private final String label;

    Origin(String label) {
      this.label = label;
    }

    @Override
    public String toString() {
      return label;
    }
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Setting(String key, String value, Origin origin, String reason) {
    this(key, value, origin, reason, Optional.empty());
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public static Setting template(String key, Object value, String reason) {
    return new Setting(key, value.toString(), Origin.TEMPLATE, reason);
  }

  /** Returns whether Spark runs, or once started will run, with this value. */
  public boolean tookEffect() {
    return obstacle.isEmpty();
  }

  Setting withValue(String other) {
    return new Setting(key, other, origin, reason, obstacle);
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Setting blockedBy(String cause) {
    return new Setting(key, value, origin, reason, Optional.of(cause));
  }

  @Override
  public String toString() {
    String effect = obstacle.map(cause -> "NO EFFECT: " + cause).orElse("in effect");
    return (key + " = " + value + " [" + origin + "; " + effect + "] " + reason)
        .replaceAll("\\R|\\p{Cntrl}", " ");
  }
}
