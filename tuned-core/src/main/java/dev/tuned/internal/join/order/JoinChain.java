package dev.tuned.internal.join.order;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * The inputs of some adjacent joins that give the same rows in any order: inner joins, and left
 * outer, semi and anti joins once all that their condition reads has been joined. A set of inputs
 * is a long with one bit for each.
 */
final class JoinChain {
  static final int MAX_INPUTS = 32;

  private static final Set<JoinType> DEPENDENT =
      Set.of(LeftOuter$.MODULE$, LeftSemi$.MODULE$, LeftAnti$.MODULE$);

  /**
   * One input.
   *
   * @param join the join whose right side it is, unless that is an inner join
   */
  record Input(LogicalPlan plan, Optional<Join> join) {}

  private final LogicalPlan root;
  private final List<Input> inputs = new ArrayList<>();
  private final List<Expression> conjuncts = new ArrayList<>();
  private final List<JoinGraph.Step> written = new ArrayList<>();

  JoinChain(LogicalPlan root) {
    this.root = root;
    add(root);
  }

  /** A hint ties a join to its sides, and what can fail may rely on the joins before it. */
  static boolean isLink(LogicalPlan plan) {
    if (plan instanceof Join join) {
      return (JoinTypes.isInner(join) || DEPENDENT.contains(join.joinType()))
          && join.hint().equals(JoinHint.NONE())
          && Rewrites.conjunctsOf(join).stream().noneMatch(Failures::canFail);
    }
    boolean passesRows =
        plan instanceof Filter filter
            ? !Failures.canFail(filter.condition())
            : plan instanceof Project
                && Plans.expressions(plan).stream().allMatch(Attribute.class::isInstance);
    return passesRows && isLink(Plans.children(plan).get(0));
  }

  private long add(LogicalPlan plan) {
    if (!isLink(plan)) {
      return add(new Input(plan, Optional.empty()));
    }
    long left = add(Plans.children(plan).get(0));
    if (plan instanceof Filter filter) {
      conjuncts.addAll(Expressions.conjuncts(filter.condition()));
    }
    if (!(plan instanceof Join join)) {
      return left;
    }
    long right =
        JoinTypes.isInner(join)
            ? add(join.right())
            : add(new Input(join.right(), Optional.of(join)));
    if (JoinTypes.isInner(join)) {
      conjuncts.addAll(Rewrites.conjunctsOf(join));
    }
    written.add(new JoinGraph.Step(left, right));
    return left | right;
  }

  private long add(Input input) {
    inputs.add(input);
    return 1L << (inputs.size() - 1);
  }

  List<Input> inputs() {
    return inputs;
  }

  /** Returns the conditions of the inner joins, and of the filters between the joins. */
  List<Expression> conjuncts() {
    return conjuncts;
  }

  /** Returns the joins as the user wrote them. */
  List<JoinGraph.Step> written() {
    return written;
  }

  /** Two inputs with a column in common were kept apart by a projection between their joins. */
  boolean canBeReordered() {
    List<ExprId> columns =
        inputs.stream().flatMap(it -> Expressions.outputs(it.plan).stream()).toList();
    return inputs.size() > 2
        && inputs.size() <= MAX_INPUTS
        && Set.copyOf(columns).size() == columns.size()
        && inputs.stream().noneMatch(it -> Failures.defersFailure(it.plan));
  }

  /** Returns the inputs whose columns the expressions read. */
  long readBy(List<Expression> expressions) {
    return IntStream.range(0, inputs.size())
        .filter(at -> !Expressions.columnsOf(expressions, inputs.get(at).plan).isEmpty())
        .mapToLong(at -> 1L << at)
        .sum();
  }

  /** Returns the joins in this order, each with the conditions that it is the first to allow. */
  LogicalPlan inOrder(List<Integer> order) {
    List<Expression> waiting = new ArrayList<>(conjuncts);
    LogicalPlan joined = inputs.get(order.get(0)).plan;
    long done = 1L << order.get(0);
    for (int next : order.subList(1, order.size())) {
      done |= 1L << next;
      long known = done;
      List<Expression> ready =
          waiting.stream().filter(it -> (readBy(List.of(it)) & ~known) == 0).toList();
      waiting.removeAll(ready);
      Input input = inputs.get(next);
      joined =
          input.join.isPresent()
              ? Rewrites.filter(
                  ready, Rewrites.withChildren(input.join.get(), List.of(joined, input.plan)))
              : Rewrites.join(joined, input.plan, Inner$.MODULE$, ready);
    }
    return Plans.project(Plans.output(root), joined);
  }
}
