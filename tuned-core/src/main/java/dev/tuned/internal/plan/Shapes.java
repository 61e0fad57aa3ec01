package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import java.util.Arrays;
import java.util.OptionalDouble;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;

/** What the shape of a plan or of a schema says about size, with nothing run. */
public final class Shapes {
  private Shapes() {}

  /** Returns whether the Dataset is an aggregate with no groups. */
  public static boolean isOneRow(Dataset<?> dataset) {
    return belowProjections(Plans.analyzed(dataset)) instanceof Aggregate aggregate
        && Getter.GROUPING_EXPRESSIONS.of(aggregate).isEmpty();
  }

  /** Returns the stored size of all the Dataset's sources, or infinity if one is not files. */
  public static double fileBytes(Dataset<?> dataset) {
    return Plans.leaves(Plans.analyzed(dataset)).stream()
        .map(Plans::filesOf)
        .mapToDouble(
            files -> files.map(it -> (double) it.sizeInBytes()).orElse(Double.POSITIVE_INFINITY))
        .sum();
  }

  /**
   * Returns whether the operator gives one row for each row of its child, within any limit above.
   */
  public static boolean keepsEveryRow(LogicalPlan operator) {
    return operator instanceof Sort
        || operator instanceof Window
        || operator instanceof RepartitionOperation
        || operator instanceof RebalancePartitions
        || operator instanceof LocalLimit;
  }

  public static LogicalPlan belowProjections(LogicalPlan plan) {
    return isProjection(plan) ? belowProjections(Plans.children(plan).get(0)) : plan;
  }

  private static boolean isProjection(LogicalPlan plan) {
    return plan instanceof Project || plan instanceof SubqueryAlias;
  }

  public static LogicalPlan replaceBelowProjections(LogicalPlan plan, LogicalPlan replacement) {
    return isProjection(plan)
        ? plan.mapChildren(child -> replaceBelowProjections(child, replacement))
        : replacement;
  }

  public static LogicalPlan belowRowByRow(LogicalPlan plan) {
    LogicalPlan below = belowProjections(plan);
    return below instanceof Filter filter ? belowRowByRow(filter.child()) : below;
  }

  /** Returns the size in memory of every row, if no column varies in width. */
  public static OptionalDouble fixedRowBytes(StructType schema) {
    return variableColumns(schema) == 0
        ? OptionalDouble.of(leastRowBytes(schema))
        : OptionalDouble.empty();
  }

  /** Returns the size in memory of a row whose strings and collections are all null. */
  public static double leastRowBytes(StructType schema) {
    return UnsafeRow.calculateBitSetWidthInBytes(schema.size())
        + Arrays.stream(schema.fields())
            .mapToInt(field -> isWideDecimal(field.dataType()) ? 24 : 8)
            .sum();
  }

  /** Returns a guess at the size of a row in memory, for when a sample is not worth its job. */
  public static double guessedRowBytes(StructType schema) {
    return leastRowBytes(schema) + 24 * variableColumns(schema);
  }

  public static long variableColumns(StructType schema) {
    return Arrays.stream(schema.fields()).filter(field -> !isFixed(field.dataType())).count();
  }

  public static boolean isFixed(DataType type) {
    return UnsafeRow.isFixedLength(type) || isWideDecimal(type);
  }

  private static boolean isWideDecimal(DataType type) {
    return type instanceof DecimalType && !UnsafeRow.isFixedLength(type);
  }
}
