package dev.tuned.integration;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** How a job ended, and all that it printed. */
record Outcome(int exitCode, List<String> log) {
  /** Every order is there, once. */
  static final String ALL_IDS = Facts.ORDERS + "/" + Facts.ORDERS;

  /** Returns what the job told, if it succeeded. */
  Map<String, String> facts() {
    assertThat(exitCode).as(this::end).isZero();
    return log.stream()
        .filter(line -> line.startsWith(Facts.PREFIX))
        .map(line -> line.substring(Facts.PREFIX.length()).split("=", 2))
        .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1]));
  }

  String end() {
    List<String> lines = log.stream().filter(line -> !line.contains(" INFO ")).toList();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - 80), lines.size()));
  }
}
