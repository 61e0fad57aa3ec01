package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Members;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Jobs;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/** One side of an {@link EquiJoin}, and what its plan says with nothing run. */
public final class JoinInput {
  private final Dataset<Row> rows;
  private final Keys keys;
  private final Expression condition;

  JoinInput(Dataset<Row> rows, Keys keys, Expression condition) {
    this.rows = rows;
    this.keys = keys;
    this.condition = condition;
  }

  public Dataset<Row> rows() {
    return rows;
  }

  public Keys keys() {
    return keys;
  }

  /** Returns whether two reads of this side must give the join the same rows. */
  public boolean isRepeatable() {
    return Stability.of(rows).isRepeatableFor(condition);
  }

  /**
   * Returns whether computing the key can fail. A filter on such a key would either hide a failure,
   * or be pushed below the filter or join that guards it.
   */
  public boolean keyCanFail() {
    return keys.expressions().stream().anyMatch(Stability.of(rows)::canFail);
  }

  /** Returns whether the caller has asked for a join strategy on this side. */
  public boolean isHinted() {
    return Shapes.belowRowByRow(Plans.analyzed(rows)) instanceof ResolvedHint;
  }

  public boolean isBroadcastBySpark() {
    return Jobs.measure(
            rows.sparkSession(),
            "tracing",
            () -> Shapes.isBroadcastBySpark(rows.sparkSession(), Plans.optimized(rows)))
        .orElse(false);
  }

  /** Returns whether this side is a table bucketed by the key, which Spark need not shuffle. */
  public boolean isBucketed() {
    return Shapes.belowRowByRow(Plans.analyzed(rows)) instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files
        && files.bucketSpec().isDefined()
        && keys.expressions().stream()
            .map(key -> key instanceof Attribute column ? column.name() : "")
            .toList()
            .containsAll(Members.list(files.bucketSpec().get(), "bucketColumnNames", String.class));
  }

  /** Returns whether this side is an aggregate by the key, and so has one row for each. */
  public boolean isGroupedByKey() {
    return Shapes.belowRowByRow(Plans.analyzed(rows)) instanceof Aggregate aggregate
        && Members.list(aggregate, "groupingExpressions", Expression.class).stream()
            .allMatch(group -> keys.expressions().stream().anyMatch(group::semanticEquals));
  }
}
