package dev.tuned.internal.diagnose.render;

import com.github.mustachejava.DefaultMustacheFactory;
import com.github.mustachejava.Mustache;
import dev.tuned.internal.diagnose.Words;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;

/** A template of an HTML page. Every value passes through it, and is escaped. */
final class Page {
  private final Mustache template;

  Page(String name) {
    template =
        new DefaultMustacheFactory(
                file ->
                    new InputStreamReader(
                        Objects.requireNonNull(
                            Page.class.getResourceAsStream(file.replaceFirst(".*/", "")), file),
                        StandardCharsets.UTF_8))
            .compile(name + ".mustache");
  }

  String render(Map<String, Object> model) {
    return template.execute(new StringWriter(), model).toString();
  }

  /** Returns a share as a CSS percentage, without the sign. */
  static String percent(long part, long whole) {
    return Words.format("%.2f", Math.min(100, 100.0 * part / Math.max(1, whole)));
  }

  static Map<String, Object> figure(String label, Object value) {
    return Map.of("label", label, "value", value);
  }
}
