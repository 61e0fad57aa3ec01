package dev.tuned.session;

import static java.util.stream.Collectors.joining;

import dev.tuned.internal.runtime.TemplateSwitch;
import dev.tuned.internal.session.Settings;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The settings of a session, each with its origin, its reason and whether it took effect. Secret
 * values are masked. {@code toString()} gives one line a setting.
 */
public final class Explanation {
  private static final Pattern SECRET =
      Pattern.compile(
          "(?i)secret|pass(word|wd|phrase)|pwd|token|credential|authorization|signature"
              + "|(access|account|api|private|encryption)[._-]?key|\\bsas\\b|\\bsig=|://[^/\\s]*:[^/\\s]*@");

  private final List<Setting> settings;

  Explanation(Settings resolved) {
    Optional<Pattern> own = resolved.get("spark.redaction.regex").map(Pattern::compile);
    settings =
        resolved.all().stream()
            .filter(setting -> !setting.key().startsWith(TemplateSwitch.RECORD))
            .map(
                setting ->
                    isSecret(setting, SECRET) || own.filter(it -> isSecret(setting, it)).isPresent()
                        ? setting.withValue("*********(redacted)")
                        : setting)
            .toList();
  }

  private static boolean isSecret(Setting setting, Pattern pattern) {
    return pattern.matcher(setting.key()).find() || pattern.matcher(setting.value()).find();
  }

  /** Returns the settings in the order of their keys. */
  public List<Setting> settings() {
    return settings;
  }

  /** Returns the setting with this key, if there is one. */
  public Optional<Setting> setting(String key) {
    return settings.stream().filter(setting -> setting.key().equals(key)).findFirst();
  }

  @Override
  public String toString() {
    return settings.stream().map(Setting::toString).collect(joining(System.lineSeparator()));
  }
}
