package dev.tuned.internal.runtime;

import dev.tuned.internal.compat.Configuration;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Withdraws the template's values from a session in which {@code spark.tuned.enabled} has become
 * false, and puts them back when it is true again. Spark tells nobody when a setting changes, so
 * this looks before each query is optimized. It changes no plan, and no value that the user gave.
 */
public final class TemplateSwitch extends Rule<LogicalPlan> {
  /** Before a key, names the setting that records the template's value for it. */
  public static final String RECORD = "spark.tuned.template.";

  /** Comet's own switch, which is on unless it is set to false. */
  public static final String COMET = "spark.comet.enabled";

  /** Kept among the settings, so that a clone of the session knows it too. */
  private static final String WITHDRAWN = RECORD + "withdrawn";

  private final SparkSession spark;

  public TemplateSwitch(SparkSession spark) {
    this.spark = spark;
  }

  /** Returns whether a running session would act otherwise without this setting. */
  public static boolean canWithdraw(String key, String value) {
    return key.equals(COMET)
        || !(key.startsWith("spark.tuned.")
            // These keep Comet's answers right, should the user switch it on again.
            || key.startsWith("spark.comet.")
            || Configuration.isReadByContext(key)
            || Configuration.isReadBySession(key)
            || Configuration.defaultOf(key).filter(value::equals).isPresent());
  }

  /** Returns whether the session's value for the key is one that the user gave. */
  public static boolean isUsers(SparkSession spark, String key) {
    String value = spark.conf().get(key, null);
    return value != null && !value.equals(spark.conf().get(RECORD + key, null));
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    Guard.attempt("following " + Switches.ENABLED, this::follow);
    return plan;
  }

  private boolean follow() {
    SQLConf session = spark.sessionState().conf();
    synchronized (this) {
      Map<String, String> settings = Configuration.entries(spark);
      TunedKeys.warnOfMistakes(settings);
      boolean on = Switches.rulesAreOn(spark);
      if (on == !session.contains(WITHDRAWN)) {
        return on;
      }
      settings.forEach(
          (record, value) -> {
            if (record.startsWith(RECORD) && !record.equals(WITHDRAWN)) {
              String key = record.substring(RECORD.length());
              Optional<String> off = Optional.of("false").filter(it -> key.equals(COMET));
              Optional<String> now = Optional.ofNullable(settings.get(key));
              if (now.equals(on ? off : Optional.of(value))) {
                set(session, key, on ? Optional.of(value) : off);
              }
            }
          });
      set(session, WITHDRAWN, on ? Optional.empty() : Optional.of("true"));
      return on;
    }
  }

  private static void set(SQLConf session, String key, Optional<String> value) {
    value.ifPresentOrElse(it -> session.setConfString(key, it), () -> session.unsetConf(key));
  }
}
