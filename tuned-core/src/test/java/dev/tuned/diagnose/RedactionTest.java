package dev.tuned.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RedactionTest {
  private final Redaction redaction = new Redaction(List.of(Pattern.compile("acct-\\d+")));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          Load today's orders, step 2                  | Load today's orders, step 2
          jdbc:mysql://db/shop?password=hunter2&ssl=on | jdbc:mysql://db/shop?password=***&ssl=on
          read s3a://AKIA:hun/ter2@bucket/orders       | read s3a://***@bucket/orders
          fs.s3a.secret.key: "hunter 2" set            | fs.s3a.secret.key: *** set
          Authorization: Bearer hunter2                | Authorization: ***
          Listing /data/email=ann/part                 | Listing /data/email=***/part
          SELECT a1 FROM t WHERE n = 'A\\'nn' OR i = 42 | SELECT a1 FROM t WHERE n = ? OR i = ?
          insert into t values ("Ann                   | insert into t values (?
          bill acct-123                                | bill ***
          """)
  void masksSecretsAndValues(String text, String masked) {
    assertThat(redaction.text(text)).isEqualTo(masked);
  }

  @Test
  void longTextIsCutToOneShortLine() {
    assertThat(redaction.text("select '" + "x\n".repeat(1_000_000))).isEqualTo("select ?");
    assertThat(redaction.text("😀\n".repeat(500))).hasSizeLessThan(250).endsWith("😀 ...");
  }

  @Test
  void cacheNamedAfterItsPlanLosesThatName() {
    assertThat(redaction.cacheName("*(1) Filter (name#3 = Ann)\n")).isEqualTo("DataFrame");
    assertThat(redaction.cacheName("In-memory table orders")).isEqualTo("In-memory table orders");
  }

  @Test
  void usersLineIsTheFirstOutsideSparkDeltaAndTuned() {
    String callSite =
        """
        org.apache.spark.sql.Dataset.count(Dataset.scala:1)
        java.base/java.util.Optional.map(Optional.java:2)
        app//io.delta.tables.DeltaTable.delete(DeltaTable.scala:3)
        dev.tuned.partition.Writer.save(Writer.java:4)
        dev.tuned.Tuned.write(Tuned.java:5)
        dev.tuned.samples.Orders.main(Orders.java:6)""";

    assertThat(CodeLines.in(callSite)).isEqualTo("Orders.java:6");
    assertThat(CodeLines.in("java.base/java.lang.Thread.run(Thread.java:840)")).isEmpty();
  }
}
