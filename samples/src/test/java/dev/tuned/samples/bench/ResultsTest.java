package dev.tuned.samples.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class ResultsTest {
  private final Results results = new Results();

  private static Measurement took(double seconds, String digest) {
    return new Measurement(seconds, 0, 0, 0, 0, digest, "");
  }

  @Test
  void theFirstArmIsTheBaselineWhicheverRanFirst() {
    results.expect("job", "plain");
    results.add("job", "tuned", took(1, "same"));
    results.add("job", "plain", took(4, "same"));

    assertThat(results.isSound()).isTrue();
    assertThat(results.toMarkdown()).contains("| job | tuned | 1.00 | 4.00x |");
  }

  @Test
  void anArmThatCrashedOnceFailsTheRunAndHasNoTime() {
    results.add("job", "tuned", took(1, "same"));
    results.add("job", "tuned", took(2, "same"));
    results.add("job", "tuned", Measurement.failed("out of memory"));

    assertThat(results.isSound()).isFalse();
    assertThat(results.toMarkdown()).contains("| job | tuned | NaN |", "out of memory");
  }

  @Test
  void anotherAnswerFailsTheRun() {
    results.add("job", "plain", took(1, "one"));
    results.add("job", "tuned", took(1, "other"));

    assertThat(results.isSound()).isFalse();
  }

  @Test
  void aPageIsFilledInFromTheMedians(@TempDir Path folder) throws IOException {
    for (double seconds : new double[] {9, 8, 1}) {
      results.add("q1", Engine.PLAIN.label(), took(seconds, ""));
      results.add("q1", Engine.TUNED.label(), took(1, ""));
    }
    results.add("q2", Engine.PLAIN.label(), took(1, ""));
    results.add("q2", Engine.TUNED.label(), took(2, ""));
    results.medians().write(folder, "run");
    Path page =
        Files.writeString(
            folder.resolve("page.md"),
            """
            <!-- cases run -->stale<!-- end --><!-- jobs run --><!-- end -->
            Kept. <!-- queries run --><!-- end --><!-- chart run --><!-- end -->\
            """);

    new CommandLine(new Publish()).execute("--folder=" + folder, "--page=" + page);

    assertThat(page)
        .content()
        .doesNotContain("stale")
        .contains(
            "Kept.",
            "| q2 | 1.0 s | 2.0 s |",
            "| **1.00x** | **2.00x** |",
            "8.0 s | Tuned.session() **8.00x**",
            "| 9 s | 3.00x | 0.50x (q1) | 2.00x | 0.50x (q2, +1.0 s) |",
            "bar [2.00]");
  }
}
