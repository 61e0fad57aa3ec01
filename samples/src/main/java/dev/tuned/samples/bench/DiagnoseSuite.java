package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/** All of TPC-H under {@code Tuned.session()}, with and without a diagnosis and its report. */
final class DiagnoseSuite implements Suite {
  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    new TpchSuite().generate(spark, data, scale);
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Consumer<SparkSession> setUp = spark -> TpchSuite.register(spark, data);
    return List.of(
        new Case(
            "22 queries",
            List.of(
                new Arm("alone", Engine.TUNED, setUp, DiagnoseSuite::queries),
                new Arm("diagnosed", Engine.TUNED, setUp, DiagnoseSuite::diagnosed))));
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
