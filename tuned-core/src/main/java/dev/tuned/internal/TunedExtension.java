package dev.tuned.internal;

import dev.tuned.internal.aggregate.DecimalSums;
import dev.tuned.internal.aggregate.EarlyAggregates;
import dev.tuned.internal.aggregate.EarlyDistincts;
import dev.tuned.internal.aggregate.ExpandAggregates;
import dev.tuned.internal.aggregate.WindowTotals;
import dev.tuned.internal.join.BroadcastGuard;
import dev.tuned.internal.join.SkewJoins;
import dev.tuned.internal.join.filter.RuntimeFilters;
import dev.tuned.internal.join.hash.HashJoins;
import dev.tuned.internal.join.nested.NotInJoins;
import dev.tuned.internal.join.nested.OrJoins;
import dev.tuned.internal.join.nested.RangeJoins;
import dev.tuned.internal.join.order.JoinOrder;
import dev.tuned.internal.reuse.copy.CacheExtension;
import dev.tuned.internal.runtime.TemplateSwitch;
import dev.tuned.internal.scan.Preparation;
import dev.tuned.internal.scan.SharedScans;
import dev.tuned.internal.write.WriteExtension;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * Adds Tuned's rules to a session. A service file names it, so that helpers work in any session,
 * and so does the template, for a fat jar that lost that file. The rules change only the plans that
 * ask for it, by a helper or by the template's settings.
 */
public final class TunedExtension implements SparkSessionExtensionsProvider {
  private static final Set<SparkSessionExtensions> EXTENDED =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    if (EXTENDED.add(extensions)) {
      extensions.injectPlanNormalizationRule(TemplateSwitch::new);
      WriteExtension.addTo(extensions);
      CacheExtension.addTo(extensions);
      extensions.injectPreCBORule(SharedScans::new);
      extensions.injectPreCBORule(Preparation::new);
      extensions.injectPreCBORule(JoinOrder::new);
      extensions.injectPreCBORule(NotInJoins::new);
      extensions.injectPreCBORule(RangeJoins::new);
      extensions.injectPreCBORule(OrJoins::new);
      extensions.injectPreCBORule(EarlyDistincts::new);
      extensions.injectPreCBORule(ExpandAggregates::new);
      extensions.injectPreCBORule(EarlyAggregates::new);
      extensions.injectPreCBORule(WindowTotals::new);
      extensions.injectPreCBORule(SkewJoins::new);
      extensions.injectPreCBORule(BroadcastGuard::new);
      extensions.injectPreCBORule(RuntimeFilters::new);
      extensions.injectPreCBORule(DecimalSums.Rule::new);
      extensions.injectRuntimeOptimizerRule(HashJoins.Rule::new);
    }
    return BoxedUnit.UNIT;
  }
}
