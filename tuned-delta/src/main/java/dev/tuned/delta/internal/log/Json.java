package dev.tuned.delta.internal.log;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Reads the JSON of Delta's log. */
public final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  /** Returns the action on a line, if it is of that kind, such as {@code add}. */
  public static Stream<JsonNode> action(String line, String kind) {
    return line.contains('"' + kind + '"')
        ? Stream.of(parse(line).path(kind)).filter(JsonNode::isObject)
        : Stream.empty();
  }

  /** Reads a list of names, which Delta logs as a string that holds a JSON array. */
  static List<String> names(String array) {
    List<String> names = new ArrayList<>();
    if (array.startsWith("[")) {
      parse(array).forEach(name -> names.add(name.asText()));
    }
    return List.copyOf(names);
  }

  private static JsonNode parse(String text) {
    try {
      return MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
