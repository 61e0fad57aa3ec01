package dev.tuned.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StringType;
import scala.runtime.BoxedUnit;

/**
 * A session extension that keeps from Comet the operators which make text of arbitrary bytes.
 *
 * <p>Where those are not valid UTF-8, Comet replaces them in a cast, so that different keys become
 * one, and fails in {@code url_decode}. It takes an operator only if it has taken all its inputs,
 * so this rule puts a filter below which passes every row, and which Comet does not know.
 */
public final class ExactText implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPreCBORule(KeepInSpark::new);
    return BoxedUnit.UNIT;
  }

  private static final class KeepInSpark extends Rule<LogicalPlan> {
    private final SparkSession spark;

    KeepInSpark(SparkSession spark) {
      this.spark = spark;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return NativePlans.isOn(spark) ? Plans.rewrite(plan, ExactText::guarded) : plan;
    }
  }

  private static LogicalPlan guarded(LogicalPlan operator) {
    return !(operator instanceof Command) && makesTextOfBytes(operator)
        ? operator.mapChildren(child -> new Filter(new LeftToSpark(), child))
        : operator;
  }

  private static boolean makesTextOfBytes(LogicalPlan operator) {
    return Plans.expressions(operator).stream()
        .anyMatch(root -> Expressions.any(root, ExactText::makesTextOfBytes));
  }

  private static boolean makesTextOfBytes(Expression node) {
    if (node instanceof Cast cast) {
      return holds(cast.child().dataType(), BinaryType.class)
          && holds(cast.dataType(), StringType.class);
    }
    if (node instanceof SubqueryExpression subquery) {
      return Plans.nodes(subquery.plan()).stream().anyMatch(ExactText::makesTextOfBytes);
    }
    return node instanceof StaticInvoke call
        && call.staticObject().getName().contains("UrlCodec")
        && call.functionName().equals("decode");
  }

  private static boolean holds(DataType type, Class<? extends DataType> part) {
    return type.existsRecursively(part::isInstance);
  }
}
