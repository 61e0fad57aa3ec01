package dev.tuned.internal.join;

import static dev.tuned.internal.plan.Expressions.alias;
import static dev.tuned.internal.plan.Expressions.literal;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.join.hash.HashJoins;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Explode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Pmod;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/**
 * One join on the key and a salt: the number of a cell in the key's grid, or zero if it has none.
 */
record SaltedJoin(SkewedJoin decided) {
  /** Null keys need no copies, so they can go to many more cells than there are partitions. */
  private static final int NULL_CELLS_PER_PARTITION = 16;

  LogicalPlan join(Both<LogicalPlan> rows, JoinType type) {
    Both<LogicalPlan> spread = Both.of(side -> spread(side, rows.on(side)));
    Both<Attribute> cell = Both.of(side -> Iterables.getLast(Plans.output(spread.on(side))));
    Expression condition =
        new And(decided.join().condition(), new EqualTo(cell.left(), cell.right()));
    JoinHint hint = new JoinHint(HashJoins.ifItFits(0), Option.empty());
    Join joined = JoinRewrite.join(spread, type, condition, hint);
    Set<ExprId> salts = Expressions.ids(List.of(cell.left(), cell.right()));
    return Plans.project(
        Plans.output(joined).stream().filter(column -> !salts.contains(column.exprId())).toList(),
        joined);
  }

  /** AQE goes by input bytes, and would merge the cells again were the count not given. */
  private LogicalPlan spread(Side side, LogicalPlan rows) {
    Alias own = alias(place(side), "tuned_salt");
    LogicalPlan placed = Plans.project(with(Plans.output(rows), own), rows);
    Attribute cell = own.toAttribute();
    if (salted().copies(side)) {
      Attribute copy = alias(literal(0L), "tuned_copy").toAttribute();
      LogicalPlan copied =
          CaseClass.GENERATE.create(
              new Explode(copies(side)),
              Scala.seq(List.of()),
              false,
              Option.empty(),
              Scala.seq(List.of(copy)),
              placed);
      Alias sum = alias(new Add(cell, copy), "tuned_salt");
      placed = Plans.project(with(Plans.output(rows), sum), copied);
      cell = sum.toAttribute();
    }
    return CaseClass.REPARTITION_BY_EXPRESSION.create(
        Scala.seq(with(decided.keys(side).expressions(), cell)),
        placed,
        Option.apply(salted().partitions()),
        Option.empty());
  }

  private static List<Expression> with(List<? extends Expression> columns, Expression last) {
    return Stream.concat(columns.stream(), Stream.of(last)).toList();
  }

  /** Returns a row's own place along its side's axis of the grid. */
  private Expression place(Side side) {
    Keys keys = decided.keys(side);
    Expression hash = decided.salts().get(side);
    Expression place = literal(0L);
    if (hash == null) {
      return place;
    }
    for (var grid : keysByGrid().entrySet()) {
      Expression part = new Pmod(hash, literal((long) grid.getKey().on(side)));
      place =
          new If(
              keys.isAnyOf(grid.getValue()),
              new Multiply(part, literal(step(side, grid.getKey()))),
              place);
    }
    Expression anywhere =
        new Pmod(hash, literal((long) NULL_CELLS_PER_PARTITION * salted().partitions()));
    return salted().nulls().contains(side)
        ? new If(new IsNull(keys.fingerprint()), anywhere, place)
        : place;
  }

  /** Returns every place along the other side's axis. */
  private Expression copies(Side side) {
    Expression copies = literal(new long[] {0});
    for (var grid : keysByGrid().entrySet()) {
      long step = step(side.other(), grid.getKey());
      long[] places =
          LongStream.range(0, grid.getKey().on(side.other())).map(at -> at * step).toArray();
      copies = new If(decided.keys(side).isAnyOf(grid.getValue()), literal(places), copies);
    }
    return copies;
  }

  private static long step(Side side, Both<Integer> grid) {
    return side == Side.LEFT ? grid.right() : 1;
  }

  private Routes.Salted salted() {
    return decided.routes().salted();
  }

  private Map<Both<Integer>, Set<Long>> keysByGrid() {
    return salted().keys().entrySet().stream()
        .collect(groupingBy(Map.Entry::getValue, mapping(Map.Entry::getKey, toSet())));
  }
}
