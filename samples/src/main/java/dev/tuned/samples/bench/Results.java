package dev.tuned.samples.bench;

import com.google.common.collect.Maps;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The measurements of one benchmark run, by case and arm. */
final class Results {
  private final Map<String, Map<String, List<Measurement>>> cases = new LinkedHashMap<>();

  /** Gives the arm its place in the table, whichever runs first. */
  List<Measurement> expect(String work, String arm) {
    return cases
        .computeIfAbsent(work, name -> new LinkedHashMap<>())
        .computeIfAbsent(arm, name -> new ArrayList<>());
  }

  void add(String work, String arm, Measurement measurement) {
    expect(work, arm).add(measurement);
  }

  boolean hasFailed(String work, String arm) {
    return cases.getOrDefault(work, Map.of()).getOrDefault(arm, List.of()).stream()
        .anyMatch(run -> !run.finished());
  }

  /** Returns whether every arm finished, with the answer of the others. */
  boolean isSound() {
    return cases.values().stream()
        .allMatch(
            arms ->
                agree(arms)
                    && arms.values().stream()
                        .flatMap(List::stream)
                        .allMatch(Measurement::finished));
  }

  Medians medians() {
    return new Medians(
        Maps.transformValues(
            cases, arms -> Maps.transformValues(arms, runs -> median(runs).seconds())));
  }

  /** Returns each arm's median run. */
  String toMarkdown() {
    StringBuilder table =
        new StringBuilder(
            """
            | Case | Arm | Seconds | Speed-up | Shuffled | Spilled | Longest task | 64 slots, simulated | Note |
            |---|---|---|---|---|---|---|---|---|
            """);
    cases.forEach(
        (work, arms) -> {
          double baseline = median(arms.values().iterator().next()).seconds();
          arms.forEach(
              (arm, runs) -> table.append(row(work, arm, median(runs), baseline, agree(arms))));
        });
    return table.toString();
  }

  private static String row(
      String work, String arm, Measurement run, double baseline, boolean agree) {
    return String.format(
        Locale.ROOT,
        "| %s | %s | %.2f | %.2fx | %s | %s | %.1f s | %.1f s | %s |%n",
        work,
        arm,
        run.seconds(),
        baseline / run.seconds(),
        DataSize.ofBytes(run.shuffledBytes()),
        DataSize.ofBytes(run.spilledBytes()),
        run.longestTaskSeconds(),
        run.simulatedSeconds(),
        agree ? run.note() : "ANSWERS DIFFER: " + run.digest());
  }

  private static boolean agree(Map<String, List<Measurement>> arms) {
    var runs = arms.values().stream().flatMap(List::stream).filter(Measurement::finished);
    return runs.map(Measurement::digest).distinct().count() <= 1;
  }

  private static Measurement median(List<Measurement> runs) {
    var sorted = runs.stream().sorted(Comparator.comparingDouble(Measurement::seconds)).toList();
    Measurement last = sorted.get(sorted.size() - 1);
    // A failure sorts last, and must not hide behind the runs that finished.
    return last.finished() ? sorted.get(sorted.size() / 2) : last;
  }
}
