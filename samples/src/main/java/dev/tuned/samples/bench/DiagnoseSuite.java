package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/**
 * All of TPC-H under {@code Tuned.session()}, with and without a diagnosis and its report. Then the
 * reading of event logs of those queries: at the usual scale, of 100 MB and of 1 GB.
 */
final class DiagnoseSuite implements Suite {
  private static final long LONG_LOG_BYTES = 1 << 30;

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    new TpchSuite().generate(spark, data, scale);
    TpchSuite.register(spark, data);
    LongEventLog log = new LongEventLog(spark, () -> queries(spark));
    log.write(data.resolve("short-log"), Math.round(scale * LONG_LOG_BYTES / 10));
    log.write(data.resolve("long-log"), Math.round(scale * LONG_LOG_BYTES));
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Consumer<SparkSession> setUp = spark -> TpchSuite.register(spark, data);
    return List.of(
        new Case(
            "22 queries",
            List.of(
                new Arm("alone", Engine.TUNED, setUp, DiagnoseSuite::queries),
                new Arm("diagnosed", Engine.TUNED, setUp, DiagnoseSuite::diagnosed))),
        reading("an event log", data.resolve("short-log")),
        reading("ten times the events", data.resolve("long-log")));
  }

  private static Case reading(String name, Path log) {
    return new Case(name, List.of(new Arm("diagnoseEventLog", Engine.PLAIN, spark -> read(log))));
  }

  private static Answer read(Path log) {
    Report report = Tuned.diagnoseEventLog(log.toString());
    Answer tasks = () -> Long.toString(report.totals().tasks());
    return tasks.withNote(
        () -> (log.toFile().length() >> 20) + " MB, " + report.queryCount() + " queries");
  }

  private static Answer queries(SparkSession spark) {
    return Answers.of(
        IntStream.rangeClosed(1, 22)
            .boxed()
            .flatMap(number -> TpchSuite.run(spark, number).stream())
            .toList());
  }

  private static Answer diagnosed(SparkSession spark) {
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      return queries(spark).withNote(() -> "findings: " + diagnosis.report().findings());
    }
  }
}
