package dev.tuned.internal.diagnose.render;

import static com.google.common.base.Preconditions.checkArgument;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.size.DataSize;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;

/** A report as JSON: its records' components, with times in milliseconds and sizes in bytes. */
public final class ReportJson {
  private static final int VERSION = 1;
  private static final String REMEDY = " Pass the text that Report.toJson() returned.";
  private static final ObjectMapper MAPPER =
      new ObjectMapper()
          .registerModule(asNumber(Duration.class, Duration::toMillis, Duration::ofMillis))
          .registerModule(asNumber(DataSize.class, DataSize::bytes, DataSize::ofBytes))
          .registerModule(asNumber(Instant.class, Instant::toEpochMilli, Instant::ofEpochMilli))
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .enable(
              DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  private ReportJson() {}

  public static String write(Report report) {
    ObjectNode json = MAPPER.createObjectNode().put("version", VERSION);
    return json.setAll(MAPPER.<ObjectNode>valueToTree(report)).toString();
  }

  public static Report read(String text) {
    try {
      JsonNode json = MAPPER.readTree(text.replaceFirst("^\uFEFF", ""));
      JsonNode version = json.path("version");
      checkArgument(version.isInt(), "Not a report: the JSON has no version number.%s", REMEDY);
      checkArgument(
          version.intValue() == VERSION,
          "The report is of format version %s, and this Tuned reads version %s. Read it with the"
              + " Tuned that wrote it.",
          version,
          VERSION);
      addLaterFields((ObjectNode) json);
      return MAPPER.treeToValue(json, Report.class);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(
          "Not a report: " + Words.shorten(e.getOriginalMessage()) + "." + REMEDY, e);
    }
  }

  /** The first reports of this version lack these fields. */
  private static void addLaterFields(ObjectNode report) {
    report.putIfAbsent("application", MAPPER.valueToTree(ApplicationSummary.UNKNOWN));
    report.putIfAbsent("queries", report.arrayNode());
    report.putIfAbsent("queryCount", report.numberNode(0));
    report.putIfAbsent("skippedRules", report.arrayNode());
    for (JsonNode item : report.path("findings")) {
      if (item instanceof ObjectNode finding) {
        finding.putIfAbsent("statement", finding.textNode(""));
        finding.putIfAbsent("tunedRule", finding.textNode(""));
      }
    }
  }

  private static <T> SimpleModule asNumber(
      Class<T> type, ToLongFunction<T> toNumber, LongFunction<T> fromNumber) {
    return new SimpleModule(type.getName())
        .addSerializer(
            type,
            new JsonSerializer<>() {
              @Override
              public void serialize(T value, JsonGenerator json, SerializerProvider provider)
                  throws IOException {
                json.writeNumber(toNumber.applyAsLong(value));
              }
            })
        .addDeserializer(
            type,
            new JsonDeserializer<T>() {
              @Override
              public T deserialize(JsonParser json, DeserializationContext context)
                  throws IOException {
                return fromNumber.apply(json.getLongValue());
              }
            });
  }
}
