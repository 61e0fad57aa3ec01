package dev.tuned.integration;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/** Tuned's plugin under the scripts of a distribution of Spark 4.1, which the environment names. */
@Tag("spark-4.1")
@EnabledIfEnvironmentVariable(named = "CONNECT_SPARK_HOME", matches = ".+")
class ScriptsTest {
  private static final String QUERY = "SELECT sum(cast(id AS decimal(15, 2))) FROM range(1000)";

  @TempDir private Path folder;

  private void assertTuned(String script, Object... arguments)
      throws IOException, InterruptedException {
    try (SparkHome spark = new SparkHome(folder.resolve("spark"))) {
      Outcome job =
          spark.runWithPlugin(Path.of(System.getenv("CONNECT_SPARK_HOME")), script, arguments);

      assertThat(job.exitCode()).as(job::end).isZero();
      assertThat(job.log())
          .contains("499500.00")
          .anyMatch(line -> line.contains("UnscaledValue"))
          .anyMatch(line -> line.matches("spark.sql.shuffle.partitions\\s16"));
    }
  }

  @Test
  void aFileOfSqlGetsTheTemplateAndTheRules() throws IOException, InterruptedException {
    Path statements =
        Files.writeString(
            folder.resolve("job.sql"),
            "SET spark.sql.shuffle.partitions;\nEXPLAIN " + QUERY + ";\n" + QUERY + ";\n");

    assertTuned("spark-sql", "-f", statements);
  }

  @Test
  void soDoesAPythonScript() throws IOException, InterruptedException {
    Path script =
        Files.writeString(
            folder.resolve("job.py"),
            """
            from pyspark.sql import SparkSession

            spark = SparkSession.builder.getOrCreate()
            total = spark.sql("%s")
            print(total.first()[0])
            total.explain()
            print("spark.sql.shuffle.partitions", spark.conf.get("spark.sql.shuffle.partitions"))
            """
                .formatted(QUERY));

    assertTuned("spark-submit", script);
  }
}
