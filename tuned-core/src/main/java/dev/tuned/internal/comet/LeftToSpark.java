package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.NativePlans;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import scala.collection.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * Gives its child's value. Comet does not know it, and so leaves the operator that holds it to
 * Spark, with every operator above. Its signatures serve both Scala versions.
 */
public final class LeftToSpark extends Expression implements Serializable {
  /** A condition that every row meets. */
  static final Expression TRUE = new LeftToSpark(Literal.TrueLiteral());

  private static final long serialVersionUID = 2;

  private final Expression child;

  /** Spark copies a node through its public constructor. */
  public LeftToSpark(Expression child) {
    this.child = child;
  }

  /** Returns the same rows from an operator that Comet cannot take. */
  static SparkPlan above(SparkPlan operator) {
    return NativePlans.filter(TRUE, operator, operator);
  }

  @Override
  public DataType dataType() {
    return child.dataType();
  }

  @Override
  public boolean nullable() {
    return child.nullable();
  }

  @Override
  public Object eval(InternalRow row) {
    return child.eval(row);
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode code) {
    return child.genCode(context);
  }

  @Override
  public Seq<Expression> children() {
    return Scala.seq(List.of(child));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new LeftToSpark(Scala.list(children, Expression.class).get(0));
  }

  public TreeNode<Expression> withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
    return new LeftToSpark(Scala.list(children, Expression.class).get(0));
  }

  @Override
  public int productArity() {
    return 1;
  }

  @Override
  public Object productElement(int index) {
    return List.of(child).get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof LeftToSpark;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof LeftToSpark that && child.equals(that.child);
  }

  @Override
  public int hashCode() {
    return 1 + child.hashCode();
  }
}
