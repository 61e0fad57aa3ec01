package dev.tuned.internal.join;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.pmod;
import static org.apache.spark.sql.functions.when;

import dev.tuned.internal.join.Routes.Salted;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.JoinInput;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.stats.Salts;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * One join on the key and a salt: the number of a cell in the key's grid, or zero if it has none.
 */
record SaltedJoin(Both<JoinInput> inputs, Column condition, Salted salted) {

  Dataset<Row> join(Both<Dataset<Row>> rows, JoinType type) {
    Both<Dataset<Row>> spread = Both.of(side -> spread(side, rows.on(side)));
    Column sameCell = Columns.last(spread.left()).equalTo(Columns.last(spread.right()));
    return spread
        .left()
        .join(spread.right(), condition.and(sameCell), type.name())
        .select(
            Columns.concat(
                Columns.of(rows.left()),
                type.onlyFilters() ? List.of() : Columns.of(rows.right())));
  }

  /** AQE goes by input bytes, and would merge the cells again were the count not given. */
  private Dataset<Row> spread(Side side, Dataset<Row> rows) {
    Keys keys = inputs.on(side).keys();
    Dataset<Row> copied = rows;
    Column cell = part(side);
    if (salted.copies(side)) {
      copied = rows.select(Columns.concat(Columns.of(rows), List.of(explode(copies(side)))));
      cell = cell.plus(Columns.last(copied));
    }
    Dataset<Row> withCell =
        copied.select(Columns.concat(Columns.of(rows), List.of(cell.as("tuned_salt"))));
    return withCell.repartition(
        salted.partitions(), Columns.concat(keys.columns(), List.of(Columns.last(withCell))));
  }

  /** Returns a row's own place along its side's axis of the grid. */
  private Column part(Side side) {
    Keys keys = inputs.on(side).keys();
    boolean nulls = salted.nulls().contains(side);
    Column part = lit(0L);
    if (!nulls && !salted.copies(side.other())) {
      return part;
    }
    Column isNull = keys.fingerprint().isNull();
    Column isHot = keys.isAnyOf(salted.keys().keySet());
    Column hash = Salts.narrowest(inputs.on(side).rows(), nulls ? isHot.or(isNull) : isHot);
    for (var grid : keysByGrid().entrySet()) {
      Column place = pmod(hash, lit(grid.getKey().on(side))).multiply(step(side, grid.getKey()));
      part = when(keys.isAnyOf(grid.getValue()), place).otherwise(part);
    }
    return nulls ? when(isNull, pmod(hash, lit(16 * salted.partitions()))).otherwise(part) : part;
  }

  /** Returns every place along the other side's axis. */
  private Column copies(Side side) {
    Column copies = lit(new long[] {0});
    for (var grid : keysByGrid().entrySet()) {
      long step = step(side.other(), grid.getKey());
      long[] places =
          LongStream.range(0, grid.getKey().on(side.other())).map(at -> at * step).toArray();
      copies = when(inputs.on(side).keys().isAnyOf(grid.getValue()), lit(places)).otherwise(copies);
    }
    return copies;
  }

  private static long step(Side side, Both<Integer> grid) {
    return side == Side.LEFT ? grid.right() : 1;
  }

  private Map<Both<Integer>, Set<Long>> keysByGrid() {
    return salted.keys().entrySet().stream()
        .collect(groupingBy(Map.Entry::getValue, mapping(Map.Entry::getKey, toSet())));
  }
}
