package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Deduplicate;
import org.apache.spark.sql.catalyst.plans.logical.Distinct;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectConsumer;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.SetOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.TypedFilter;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Works out a {@link PlanCost} from a plan's structure, for only the columns that are needed. */
final class PlanCosts {
  private static final double SHUFFLE_ROW = 150;
  private static final double SHUFFLE_CELL = 20;
  private static final double SORT_ROW = 150;
  private static final double HASH_ROW = 50;
  private static final double HASH_CELL = 10;
  private static final double BROADCAST_ROW = 800;
  private static final double CACHE_MISS = 100;
  private static final double ROWS_IN_CPU_CACHE = 100_000;
  private static final double GROUPS_PER_ROW = 0.1;
  private static final double ROWS_PER_EXPLODE = 10;
  private static final double NATIVE_SHARE = 0.5;
  private static final List<Class<?>> EVALUATING =
      List.of(Project.class, Filter.class, Aggregate.class, Generate.class, Join.class);

  private final SparkSession spark;
  private final double nativeShare;

  private PlanCosts(SparkSession spark, double nativeShare) {
    this.spark = spark;
    this.nativeShare = nativeShare;
  }

  static PlanCost of(SparkSession spark, LogicalPlan plan, Collection<Part> parts) {
    return new PlanCosts(spark, NativePlans.includes(spark, plan) ? NATIVE_SHARE : 1)
        .of(plan, ColumnNeeds.of(parts, plan));
  }

  /** Returns whether Spark would broadcast these columns of one side of a join. */
  static boolean isBroadcast(SparkSession spark, LogicalPlan side, Set<Part> parts) {
    if (SharedPlan.hintsOn(side).stream().anyMatch(it -> it.toString().contains("broadcast"))) {
      return true;
    }
    List<Attribute> output = Plans.output(side);
    var columns = parts.stream().map(Part::column).distinct().map(output::get).toList();
    return Broadcasts.isSmall(Plans.project(columns, side.clone()), spark.sessionState().conf());
  }

  private PlanCost of(LogicalPlan node, ColumnNeeds needs) {
    double cells = cells(node, needs.partsOf(node));
    List<PlanCost> inputs =
        Plans.children(node).stream().map(child -> of(child, needs.below(node, child))).toList();
    if (inputs.isEmpty()) {
      return SourceCosts.of(node, cells, nativeShare);
    }
    PlanCost cost =
        node instanceof Join join
            ? join(join, needs, inputs.get(0), inputs.get(1))
            : operator(node, inputs.stream().reduce(PlanCost.NONE, PlanCost::plus));
    double evaluated = inputs.stream().mapToDouble(PlanCost::rows).sum();
    if (EVALUATING.stream().anyMatch(type -> type.isInstance(node))) {
      cost = cost.plus(expressions(needs.liveIn(node), evaluated));
    }
    for (LogicalPlan subquery : SharedPlan.subqueries(node)) {
      cost = cost.plus(of(subquery, ColumnNeeds.allOf(subquery)).withRows(0)).plus(0, "a subquery");
    }
    return cost.withOutput(cost.rows(), cells);
  }

  private PlanCost operator(LogicalPlan node, PlanCost input) {
    double rows = input.rows();
    if (node instanceof Aggregate) {
      boolean global = Getter.GROUPING_EXPRESSIONS.of(node).isEmpty();
      PlanCost groups = hash(input).withRows(global ? 1 : Math.max(1, rows * GROUPS_PER_ROW));
      return shuffle(groups).plus(0, "an aggregation");
    }
    if (node instanceof Distinct || node instanceof Deduplicate || node instanceof SetOperation) {
      return hash(shuffle(hash(input))).plus(0, "a shuffle");
    }
    if (node instanceof Window || (node instanceof Sort sort && sort.global())) {
      return sort(shuffle(input)).plus(0, "a sort");
    }
    if (node instanceof RebalancePartitions
        || (node instanceof RepartitionOperation repartition && repartition.shuffle())) {
      return shuffle(input).plus(0, "a shuffle");
    }
    if (callsUserCode(node)) {
      return input.plus(rows * ExpressionCosts.USER_CALL, ExpressionCosts.USER_CODE);
    }
    if (node instanceof Sample sample) {
      return input.withRows(rows * (sample.upperBound() - sample.lowerBound())).plus(0, "a sample");
    }
    if (node instanceof GlobalLimit && node.maxRows().isDefined()) {
      return input.withRows(Math.min(rows, ((Number) node.maxRows().get()).doubleValue()));
    }
    return node instanceof Generate ? input.withRows(rows * ROWS_PER_EXPLODE) : input;
  }

  private static boolean callsUserCode(LogicalPlan node) {
    return node instanceof TypedFilter
        || ((node instanceof ObjectProducer || node instanceof ObjectConsumer)
            && Call.FUNC.isIn(node));
  }

  private PlanCost join(Join join, ColumnNeeds needs, PlanCost left, PlanCost right) {
    if (EquiJoin.of(join).isEmpty()) {
      double pairs = left.rows() * right.rows();
      boolean keepsAll = join.condition().isEmpty();
      return left.plus(right)
          .plus(pairs * HASH_CELL, "a join")
          .withRows(keepsAll ? pairs : Math.max(left.rows(), right.rows()));
    }
    boolean broadcast =
        Plans.children(join).stream()
            .anyMatch(side -> isBroadcast(spark, side, needs.below(join, side).partsOf(side)));
    PlanCost both =
        broadcast ? lookUp(left, right) : sort(shuffle(left)).plus(sort(shuffle(right)));
    boolean filters = JoinTypes.testsExistence(join);
    return both.plus(0, "a join")
        .withRows(filters ? left.rows() / 2 : Math.max(left.rows(), right.rows()));
  }

  /** Each query builds the broadcast anew, and a large one is probed outside the CPU's caches. */
  private PlanCost lookUp(PlanCost left, PlanCost right) {
    double built = Math.min(left.rows(), right.rows());
    PlanCost both = hash(left).plus(hash(right));
    return built < ROWS_IN_CPU_CACHE
        ? both
        : perRow(both, CACHE_MISS).plus(built * BROADCAST_ROW * nativeShare);
  }

  private PlanCost shuffle(PlanCost input) {
    return perRow(input, SHUFFLE_ROW + SHUFFLE_CELL * input.cells()).endingInShuffle();
  }

  private PlanCost sort(PlanCost input) {
    return perRow(input, SORT_ROW + HASH_CELL * input.cells());
  }

  private PlanCost hash(PlanCost input) {
    return perRow(input, HASH_ROW + HASH_CELL * input.cells());
  }

  private PlanCost perRow(PlanCost input, double work) {
    return input.plus(input.rows() * work * nativeShare);
  }

  private static PlanCost expressions(List<Expression> expressions, double rows) {
    PlanCost cost = PlanCost.NONE;
    for (Expression expression : expressions) {
      for (Expression step : Plans.nodes(expression)) {
        String[] causes = ExpressionCosts.causeOf(step).stream().toArray(String[]::new);
        cost = cost.plus(rows * ExpressionCosts.of(step), causes);
      }
    }
    return cost;
  }

  private static double cells(LogicalPlan node, Set<Part> parts) {
    List<Attribute> output = Plans.output(node);
    double cells = 0;
    for (Part part : parts) {
      DataType type = output.get(part.column()).dataType();
      boolean whole = part.field() == Part.WHOLE;
      cells +=
          ExpressionCosts.cells(
              whole ? type : ((StructType) type).fields()[part.field()].dataType());
    }
    return cells;
  }
}
