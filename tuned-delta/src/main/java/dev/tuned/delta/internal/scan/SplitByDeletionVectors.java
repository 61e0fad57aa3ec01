package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedRule;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.delta.actions.AddFile;

/**
 * Lets Comet read the files that have no deletion vector, in a table where others have one.
 *
 * <pre>
 * Scan   becomes   Union
 *                  :- Scan of the files without a vector
 *                  +- Scan of the files with one
 * </pre>
 *
 * <p>Delta adds its filter for deleted rows to every scan whose index has a vector anywhere, and
 * such a scan stays in Spark. It judges these two indexes in the same way, so this rule itself
 * never decides that a vector may be ignored.
 */
public final class SplitByDeletionVectors extends TunedRule<LogicalPlan> {

  public SplitByDeletionVectors(SparkSession spark) {
    super(spark, RuleName.NATIVE_DELTA);
  }

  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    // Functions such as input_file_name() and rand() see how the rows are spread over scans.
    boolean isDeterministic =
        NativePlans.isOn(spark)
            && !plan.isStreaming()
            && Plans.nodes(plan).stream()
                .flatMap(node -> Plans.expressions(node).stream())
                .allMatch(Expression::deterministic);
    // Spark prunes no nested field through a union.
    boolean allowsUnion = !plan.containsPattern(TreePattern.EXTRACT_VALUE());
    return isDeterministic
        ? Plans.rewrite(
            DeltaScans.pinned(spark, plan),
            node ->
                PinnedScan.ofQuery(node)
                    .filter(this::mayHaveVectors)
                    .map(scan -> split(scan, allowsUnion))
                    .orElse(node))
        : plan;
  }

  private boolean mayHaveVectors(PinnedScan scan) {
    return scan.snapshot().protocol().readerFeatureNames().contains("deletionVectors")
        && Plans.filesOf(scan.leaf())
            .filter(DeltaScans::isPlainParquet)
            .filter(table -> DeltaScans.readsOnlyTableColumns(table, Plans.output(scan.leaf())))
            .isPresent();
  }

  private LogicalPlan split(PinnedScan scan, boolean allowsUnion) {
    Map<Boolean, List<AddFile>> byVector =
        scan.files().stream().collect(Collectors.partitioningBy(PinnedScan::hasVector));
    List<AddFile> without = byVector.getOrDefault(false, List.of());
    List<AddFile> with = byVector.getOrDefault(true, List.of());
    if (with.isEmpty()) {
      return only(scan, without);
    }
    if (without.isEmpty()
        || !allowsUnion
        || (PinnedScan.bytes(without) < PinnedScan.bytes(with) && !isForced())) {
      return scan.leaf();
    }
    List<Attribute> copies =
        Plans.output(scan.leaf()).stream().map(Attribute::newInstance).toList();
    return CaseClass.UNION.create(
        Scala.seq(
            List.of(
                only(scan, without), Field.OUTPUT.replaceIn(only(scan, with), Scala.seq(copies)))),
        false,
        false);
  }

  private static LogicalPlan only(PinnedScan scan, List<AddFile> files) {
    return scan.narrowedTo(files, PinnedScan.bytes(files), Listings.of(Stream.empty()));
  }
}
