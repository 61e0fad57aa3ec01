package dev.tuned.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tuned.internal.compat.Plans;
import dev.tuned.testing.TestSpark;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds {@link Failures} against what Spark does with extreme values. */
class FailuresTest {
  private static Dataset<Row> query(String expression, String value, boolean ansi) {
    return TestSpark.plain(Map.of("spark.sql.ansi.enabled", Boolean.toString(ansi)))
        .sql("SELECT " + expression + " FROM VALUES (" + value + ") t(x)");
  }

  private static boolean canFail(Dataset<Row> query) {
    return Plans.expressions(Plans.analyzed(query)).stream().anyMatch(Failures::canFail);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
          pmod(x, 100.0); -1.0; true
          cast(x AS timestamp_ntz); date_from_unix_date(2147483647); false
          cast(x AS array<timestamp>); array(date_from_unix_date(2147483647)); false
          x div -1; -9223372036854775808L; true
          x div x; 0; true
          x div 0.001; 99999999999999999999999999999999999999BD; true
          x RLIKE '^(a|b)*$'; repeat('ab', 100000); false
          """)
  void whatThrowsCanFail(String expression, String value, boolean ansi) {
    Dataset<Row> query = query(expression, value, ansi);

    assertThat(catchThrowable(query::collectAsList)).isNotNull();
    assertThat(canFail(query)).as("can fail").isTrue();
  }

  @Test
  void soCanATextWithAHugeExponentOnSpark3() {
    assumeTrue(TestSpark.session().version().startsWith("3."));

    whatThrowsCanFail("cast(x AS decimal(10, 2))", "'1e-2000000000'", false);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
          pmod(x, 7), x % 7, x / 7, x div 7, x div 1; -9223372036854775808L
          x % 100.0, x * x, x + x; -9.9
          date_add(x, 2147483647), date_sub(x, -5), datediff(x, date'0001-01-01'); date_from_unix_date(2147483647)
          year(x), weekofyear(x), string(x); date_from_unix_date(-2147483648)
          hour(x), second(x), date(x), string(x); timestamp_micros(9223372036854775807L)
          hour(x), date(x), string(x); timestamp_micros(-9223372036854775808L)
          substring(x, -2147483648, 2147483647), upper(x), initcap(x), trim(x); string(X'FFC3')
          x RLIKE '^[ab]*(c|d)$', x LIKE '%a_b%'; repeat('ab', 2000)
          """)
  void whatIsSafeTakesExtremeValues(String expression, String value) {
    Dataset<Row> query = query(expression, value, true);

    assertThat(canFail(query)).as("can fail").isFalse();
    assertThat(query.queryExecution().toRdd().count()).isEqualTo(1);
  }
}
