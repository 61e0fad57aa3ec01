package dev.tuned.internal.write;

import org.apache.spark.sql.SparkSessionExtensions;

/** Adds the rules that lay out a write's files to a session. */
public final class WriteExtension {
  private WriteExtension() {}

  public static void addTo(SparkSessionExtensions extensions) {
    extensions.injectPlanNormalizationRule(SizedWrites::new);
    extensions.injectPlanNormalizationRule(spark -> new SizedWrites.Refusals());
    extensions.injectQueryStageOptimizerRule(FullFiles::new);
  }
}
