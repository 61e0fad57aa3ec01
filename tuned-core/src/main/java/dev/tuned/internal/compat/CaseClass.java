package dev.tuned.internal.compat;

import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Greatest;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.Least;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.objects.AssertNotNull;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.optimizer.InlineCTE;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.execution.ApplyColumnarRulesAndInsertTransitions;
import org.apache.spark.sql.execution.RDDScanExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.exchange.EnsureRequirements;
import org.jspecify.annotations.Nullable;

/**
 * The case classes of Spark's whose constructors take a {@code Seq}, or differ between versions.
 */
public record CaseClass<T>(Class<T> type) {
  public static final CaseClass<AQEShuffleReadExec> AQE_SHUFFLE_READ_EXEC =
      new CaseClass<>(AQEShuffleReadExec.class);
  public static final CaseClass<Aggregate> AGGREGATE = new CaseClass<>(Aggregate.class);
  public static final CaseClass<AggregateExpression> AGGREGATE_EXPRESSION =
      new CaseClass<>(AggregateExpression.class);
  public static final CaseClass<Alias> ALIAS = new CaseClass<>(Alias.class);
  public static final CaseClass<ApplyColumnarRulesAndInsertTransitions>
      APPLY_COLUMNAR_RULES_AND_INSERT_TRANSITIONS =
          new CaseClass<>(ApplyColumnarRulesAndInsertTransitions.class);
  public static final CaseClass<AssertNotNull> ASSERT_NOT_NULL =
      new CaseClass<>(AssertNotNull.class);
  public static final CaseClass<AttributeReference> ATTRIBUTE_REFERENCE =
      new CaseClass<>(AttributeReference.class);
  public static final CaseClass<Coalesce> COALESCE = new CaseClass<>(Coalesce.class);
  public static final CaseClass<Count> COUNT = new CaseClass<>(Count.class);
  public static final CaseClass<CreateNamedStruct> CREATE_NAMED_STRUCT =
      new CaseClass<>(CreateNamedStruct.class);
  public static final CaseClass<EnsureRequirements> ENSURE_REQUIREMENTS =
      new CaseClass<>(EnsureRequirements.class);
  public static final CaseClass<Expand> EXPAND = new CaseClass<>(Expand.class);
  public static final CaseClass<Generate> GENERATE = new CaseClass<>(Generate.class);
  public static final CaseClass<Greatest> GREATEST = new CaseClass<>(Greatest.class);
  public static final CaseClass<In> IN = new CaseClass<>(In.class);
  public static final CaseClass<InMemoryRelation> IN_MEMORY_RELATION =
      new CaseClass<>(InMemoryRelation.class);
  public static final CaseClass<InlineCTE> INLINE_CTE = new CaseClass<>(InlineCTE.class);
  public static final CaseClass<Invoke> INVOKE = new CaseClass<>(Invoke.class);
  public static final CaseClass<Least> LEAST = new CaseClass<>(Least.class);
  public static final CaseClass<Literal> LITERAL = new CaseClass<>(Literal.class);
  public static final CaseClass<LogicalRelation> LOGICAL_RELATION =
      new CaseClass<>(LogicalRelation.class);
  public static final CaseClass<RDDScanExec> RDD_SCAN_EXEC = new CaseClass<>(RDDScanExec.class);
  public static final CaseClass<RebalancePartitions> REBALANCE_PARTITIONS =
      new CaseClass<>(RebalancePartitions.class);
  public static final CaseClass<RepartitionByExpression> REPARTITION_BY_EXPRESSION =
      new CaseClass<>(RepartitionByExpression.class);
  public static final CaseClass<ScalarSubquery> SCALAR_SUBQUERY =
      new CaseClass<>(ScalarSubquery.class);
  public static final CaseClass<Union> UNION = new CaseClass<>(Union.class);
  public static final CaseClass<XxHash64> XX_HASH64 = new CaseClass<>(XxHash64.class);

  /** Builds an instance. Trailing arguments that are left out take their Scala defaults. */
  public T create(@Nullable Object... arguments) {
    return Members.create(type, arguments);
  }
}
