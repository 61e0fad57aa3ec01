package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import scala.collection.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * Sits on a normalized query, compares equal to it, and rewrites it when it is cloned.
 *
 * <p>The normalized plan is also the key under which the caller's {@code cache()} is filed, found
 * and invalidated, so a normalization rule must not change its meaning. Spark clones that plan only
 * on the way to running it, just before it looks in its cache, so the rewrite happens there.
 *
 * <p>The narrow return types and the overload give the signatures of both Scala 2.12 and 2.13.
 */
public final class QueryMark extends LogicalPlan {
  private final LogicalPlan query;
  private final UnaryOperator<LogicalPlan> rewrite;

  public QueryMark(LogicalPlan query, UnaryOperator<LogicalPlan> rewrite) {
    this.query = query;
    this.rewrite = rewrite;
  }

  public static LogicalPlan removeFrom(LogicalPlan plan) {
    return plan instanceof QueryMark mark ? mark.query : plan;
  }

  @Override
  public LogicalPlan clone() {
    return rewrite.apply(query.clone());
  }

  @Override
  public LogicalPlan doCanonicalize() {
    return query.canonicalized();
  }

  @Override
  public Seq<Attribute> output() {
    return Scala.seq(Plans.output(query));
  }

  @Override
  public Seq<LogicalPlan> children() {
    return Scala.seq(List.of(query));
  }

  @Override
  public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> children) {
    return new QueryMark(Scala.list(children, LogicalPlan.class).get(0), rewrite);
  }

  public TreeNode<LogicalPlan> withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<LogicalPlan> children) {
    return withNewChildrenInternal((IndexedSeq<LogicalPlan>) children);
  }

  @Override
  public int productArity() {
    return 1;
  }

  @Override
  public Object productElement(int index) {
    return query;
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof QueryMark;
  }
}
