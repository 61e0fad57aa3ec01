package dev.tuned.internal.events;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.events.JobObserver.Outcome;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is kept of statements and error messages. */
class EventTextTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          select 'a''b', "c", r'd', x'1F', 1.5e3, 2L, 3BD from t | select ?, ..., x?, ... from t
          select /* secret */ a1 from `my table` where d = date'2024-01-05' | select a1 from `my table` where d = date?
          SELECT * FROM parquet.`s3://key:secret@bucket/a` LIMIT 5 | SELECT * FROM parquet.? LIMIT ?
          select a from t where b in (1, -2, 3, 4) and c > interval 3 days | select a from t where b in (?, ...) and c > interval ? days
          select first_value(a), last_value(a) from t | select first_value(a), last_value(a) from t
          set fs.secret=hunter2 | ~~
          Delete from the cache for ann.smith now | ~~
          load --password hunter2 | ~~
          """)
  void aStatementLosesItsLiteralsAndFreeTextIsDropped(String description, String kept) {
    assertThat(StatementText.ofDescription(description)).isEqualTo(kept);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ExecutorLostFailure (executor 3 exited) Reason: Container killed on request. Exit code is 137 | OUT_OF_OVERHEAD |
          ExecutorLostFailure (executor 3 exited) Reason: Command exited with code 52 | OUT_OF_HEAP |
          ExecutorLostFailure (executor 3 exited) Reason: heartbeat timed out | EXECUTOR_LOST |
          Stage failed 4 times: org.apache.spark.shuffle.FetchFailedException: no route | FETCH_FAILED | FetchFailedException
          Total size is bigger than spark.driver.maxResultSize (1.0 MiB) | RESULT_TOO_LARGE |
          org.apache.spark.SparkException: java.io.IOException: No space left on device | OUT_OF_DISK | IOException
          [HUNTER_TWO] and then [CAST_INVALID_INPUT] The value 'ann' cannot be cast | FAILED | CAST_INVALID_INPUT
          """)
  void aFailureKeepsOnlyItsKind(String message, Outcome outcome, String error) {
    assertThat(Failure.of(message)).isEqualTo(new Failure(outcome, Objects.toString(error, "")));
  }

  @Test
  void aCancellationIsNoFailure() {
    assertThat(Failure.of("Job 3 cancelled part of cancelled job group nightly")).isNull();
  }
}
