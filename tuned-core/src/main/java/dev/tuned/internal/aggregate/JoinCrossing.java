package dev.tuned.internal.aggregate;

import com.google.common.collect.Iterables;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DecimalType;

/**
 * Turns a {@link GroupDemand} on a join into one on one of its sides.
 *
 * <p>Whatever the join's condition and the keys read of that side becomes a key there, so all the
 * rows of a group have the same matches. A value of that side alone is added up there. Any other is
 * computed after the join, as before, and counts once for each row of the group.
 */
final class JoinCrossing {
  /** Each condition that is moved above the join can double the partial results. */
  private static final int MAX_PARTIALS = 64;

  private final Join join;
  private final boolean left;
  private final LogicalPlan side;
  private final boolean optional;
  private final GroupDemand below = new GroupDemand();
  private final List<Expression> conjuncts = new ArrayList<>();
  private final List<Expression> values;
  private int partials;
  private boolean complete = true;

  private JoinCrossing(Join join, boolean left, GroupDemand above) {
    this.join = join;
    this.left = left;
    side = JoinTypes.side(join, left);
    optional = JoinTypes.isOptional(join, left);
    boolean anyMatchWillDo =
        (JoinTypes.isInner(join) || (JoinTypes.testsExistence(join) && !left))
            && above.partials().stream()
                .noneMatch(it -> it.kind() == Partial.Kind.SUM || reads(it.value()));
    for (Expression conjunct : Rewrites.conjunctsOf(join)) {
      Optional<Expression> byExtremes = anyMatchWillDo ? byExtremes(conjunct) : Optional.empty();
      anyMatchWillDo &= byExtremes.isEmpty();
      conjuncts.add(byExtremes.orElseGet(() -> restated(conjunct)));
    }
    values = above.values(this::restated, this::total);
  }

  /** Returns nothing if the join must see the side's rows one by one. */
  static Optional<JoinCrossing> of(Join join, boolean left, GroupDemand above) {
    boolean isFree =
        JoinTypes.isKnown(join)
            && !JoinHints.isMarked(join)
            && Rewrites.conjunctsOf(join).stream().noneMatch(Failures::canFail)
            && !Failures.defersFailure(join);
    return isFree
        ? Optional.of(new JoinCrossing(join, left, above)).filter(it -> it.complete)
        : Optional.empty();
  }

  GroupDemand below() {
    return below;
  }

  /** Returns the values of the columns that are demanded of the join. */
  List<Expression> values() {
    return values;
  }

  /** Returns the join, with a plan that meets {@link #below} in the place of the side. */
  Join with(LogicalPlan reduced) {
    return Rewrites.joinLike(
        join, left ? reduced : join.left(), left ? join.right() : reduced, conjuncts);
  }

  private boolean reads(Expression expression) {
    return !Expressions.columnsOf(List.of(expression), side).isEmpty();
  }

  /** An optional side gives only its columns, since a value of nulls need not be null. */
  private Expression restated(Expression value) {
    if (!Expressions.isFrom(value, side)) {
      return value.mapChildren(this::restated);
    }
    if (value instanceof Attribute column) {
      below.key(column);
      return column;
    }
    return !optional && !Failures.canFail(value) && Keys.groupsExactly(value.dataType())
        ? below.key(value)
        : value.mapChildren(this::restated);
  }

  /**
   * Some row of a group differs from a value, or is less or greater, if its least or greatest is.
   */
  private Optional<Expression> byExtremes(Expression conjunct) {
    Expression comparison = conjunct instanceof Not not ? not.child() : conjunct;
    if (!(conjunct instanceof Not
        ? comparison instanceof EqualTo
        : Expressions.isInequality(conjunct))) {
      return Optional.empty();
    }
    List<Expression> read = Plans.children(comparison).stream().filter(this::reads).toList();
    if (read.size() != 1
        || !Expressions.isFrom(read.get(0), side)
        || !Partial.hasExtremes(read.get(0).dataType())) {
      return Optional.empty();
    }
    Expression own = read.get(0);
    return Optional.of(
        Expressions.anyOf(
            Stream.of(Partial.Kind.MIN, Partial.Kind.MAX)
                .map(kind -> replaced(conjunct, own, below.partial(new Partial(kind, own))))
                .toList()));
  }

  private Expression total(Partial partial) {
    Expression value = partial.value();
    complete &= ++partials <= MAX_PARTIALS;
    if (complete && !Failures.canFail(value)) {
      if (Expressions.isWithin(value, side)) {
        return totalInSide(partial);
      }
      Optional<Expression> choice =
          Plans.nodes(value).stream()
              .filter(it -> reads(value) && choosesByOtherSide(it))
              .findFirst();
      if (choice.isPresent()) {
        return totalOfBranches(partial, choice.get());
      }
    }
    Expression once = Expressions.cast(restated(value), partial.type());
    if (partial.kind() != Partial.Kind.SUM) {
      return once;
    }
    // A product of decimals has another type, and may be rounded.
    complete &= !(partial.type() instanceof DecimalType);
    return complete
        ? new Multiply(once, Expressions.cast(totalInSide(Partial.rows()), partial.type()))
        : once;
  }

  /** A row that an outer join fills with nulls has no partial result, but may have a value. */
  private Expression totalInSide(Partial partial) {
    Expression ofNulls =
        Plans.rewrite(
            partial.ofOneRow(),
            node -> node instanceof Attribute ? new Literal(null, node.dataType()) : node);
    if (partial.value().foldable() && ofNulls.eval(null) == null) {
      return ofNulls;
    }
    Expression total = below.partial(partial);
    return !optional || ofNulls.eval(null) == null
        ? total
        : new If(new IsNull(below.partial(Partial.rows())), ofNulls, total);
  }

  private boolean choosesByOtherSide(Expression node) {
    return (node instanceof If || node instanceof CaseWhen)
        && !Expressions.isWithin(Plans.children(node).get(0), side);
  }

  /** The sum of {@code if(c, a, b)} is that of a or that of b, where c is the same for all rows. */
  private Expression totalOfBranches(Partial partial, Expression choice) {
    List<Expression> parts = Plans.children(choice);
    Function<Expression, Expression> totalOf =
        branch -> total(partial.of(replaced(partial.value(), choice, branch)));
    Expression total =
        totalOf.apply(
            parts.size() % 2 == 1
                ? Iterables.getLast(parts)
                : new Literal(null, choice.dataType()));
    for (int condition = parts.size() / 2 * 2 - 2; condition >= 0; condition -= 2) {
      total =
          new If(restated(parts.get(condition)), totalOf.apply(parts.get(condition + 1)), total);
    }
    return total;
  }

  private static Expression replaced(Expression root, Expression part, Expression other) {
    return root.equals(part) ? other : root.mapChildren(child -> replaced(child, part, other));
  }
}
