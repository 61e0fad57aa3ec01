package dev.tuned.samples.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What is kept of a sound run, for {@link Publish}.
 *
 * @param seconds by case and then by arm, with each case's baseline first
 */
record Medians(Map<String, Map<String, Double>> seconds) {
  /** One case's seconds in two arms. */
  record Pair(String work, double baseline, double arm) {
    double speedUp() {
      return baseline / arm;
    }
  }

  static Medians read(Path folder, String run) {
    try {
      return new ObjectMapper().readValue(file(folder, run).toFile(), Medians.class);
    } catch (IOException e) {
      throw new UncheckedIOException("Run the benchmark " + run + " first.", e);
    }
  }

  void write(Path folder, String run) throws IOException {
    Files.createDirectories(folder);
    new ObjectMapper().writeValue(file(folder, run).toFile(), this);
  }

  private static Path file(Path folder, String run) {
    return folder.resolve(run + ".json");
  }

  List<String> arms() {
    return seconds.values().stream().flatMap(arms -> arms.keySet().stream()).distinct().toList();
  }

  /** Returns the cases that both arms have run. */
  List<Pair> pairs(String baseline, String arm) {
    return seconds.entrySet().stream()
        .filter(it -> it.getValue().keySet().containsAll(List.of(baseline, arm)))
        .map(
            it ->
                new Pair(
                    it.getKey(),
                    Objects.requireNonNull(it.getValue().get(baseline)),
                    Objects.requireNonNull(it.getValue().get(arm))))
        .toList();
  }

  static double geometricMean(List<Pair> pairs) {
    return Math.exp(pairs.stream().mapToDouble(it -> Math.log(it.speedUp())).average().orElse(0));
  }

  /** Returns the speed-up of the cases' total time. */
  static double inAll(List<Pair> pairs) {
    return pairs.stream().mapToDouble(Pair::baseline).sum()
        / pairs.stream().mapToDouble(Pair::arm).sum();
  }
}
