package dev.tuned.samples.bench;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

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
}
