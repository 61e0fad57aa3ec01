package dev.tuned.delta.internal;

import dev.tuned.delta.internal.merge.SpreadRewrites;
import dev.tuned.delta.internal.scan.FileSkipping;
import dev.tuned.delta.internal.scan.SplitByDeletionVectors;
import dev.tuned.delta.internal.state.LocalState;
import dev.tuned.delta.internal.state.SizedReplay;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** Adds Tuned's rules for Delta tables to a session. {@code TunedDelta.session()} names it. */
public final class DeltaExtension implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPlanNormalizationRule(SizedReplay::new);
    extensions.injectPlanNormalizationRule(LocalState::new);
    extensions.injectPreCBORule(FileSkipping::forJoins);
    extensions.injectPreCBORule(FileSkipping::forMerges);
    extensions.injectPreCBORule(SpreadRewrites::new);
    extensions.injectPreCBORule(SplitByDeletionVectors::new);
    return BoxedUnit.UNIT;
  }
}
