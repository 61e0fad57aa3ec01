package dev.tuned.internal.aggregate;

import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Sources;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * All that the operators above need of a plan's rows: which values of some keys occur, and some
 * {@link Partial partial results} for each. Any plan that gives the same may stand in, however many
 * rows it has for each key.
 *
 * <p>Each key and result is given a column when it is asked for, so that the operators above can be
 * written before it is known where the rows are merged.
 */
final class GroupDemand {
  private final Map<Expression, Attribute> keys = new LinkedHashMap<>();
  private final Map<Partial, Attribute> partials = new LinkedHashMap<>();

  /** Asks for a key, and returns its column. */
  Attribute key(Expression value) {
    return value instanceof Attribute column
        ? keys.computeIfAbsent(column.canonicalized(), unseen -> column)
        : keys.computeIfAbsent(value, unseen -> Expressions.newColumn("key", value.dataType()));
  }

  /** Asks for a partial result, and returns its column. */
  Attribute partial(Partial partial) {
    return partials.computeIfAbsent(
        partial,
        unseen ->
            Expressions.newColumn(partial.kind().name().toLowerCase(Locale.ROOT), partial.type()));
  }

  List<Expression> keys() {
    return keys.entrySet().stream()
        .map(key -> key.getKey() instanceof Attribute ? key.getValue() : key.getKey())
        .toList();
  }

  List<Partial> partials() {
    return List.copyOf(partials.keySet());
  }

  List<Attribute> columns() {
    return Stream.concat(keys.values().stream(), partials.values().stream()).toList();
  }

  /** Returns the value of each column, as the functions say it in the columns of another plan. */
  List<Expression> values(UnaryOperator<Expression> key, Function<Partial, Expression> partial) {
    return Stream.concat(keys().stream().map(key), partials().stream().map(partial)).toList();
  }

  /** Returns the columns, from their values in the plan. */
  LogicalPlan select(List<? extends Expression> values, LogicalPlan plan) {
    return Plans.project(
        Streams.zip(values.stream(), columns().stream(), Plans::aliasedAs).toList(), plan);
  }

  /** Meets the demand with the plan's rows as they are. */
  LogicalPlan rowByRow(LogicalPlan plan) {
    return select(values(key -> key, Partial::ofOneRow), plan);
  }

  List<Expression> groupingKeys() {
    return keys().stream().filter(key -> !key.foldable()).toList();
  }

  /**
   * With no key, an aggregate would give a row even where the plan has none. A database that took
   * it over would compare the keys in its own way, perhaps ignoring case.
   */
  boolean canBeAggregated(LogicalPlan plan) {
    return !groupingKeys().isEmpty()
        && !Sources.mayTakeOverAggregates(plan)
        && groupingKeys().stream().allMatch(key -> Keys.groupsExactly(key.dataType()));
  }

  /** Meets the demand with one row for each key. */
  LogicalPlan aggregated(LogicalPlan plan) {
    List<Expression> computed =
        groupingKeys().stream()
            .filter(key -> !(key instanceof Attribute))
            .map(key -> Plans.aliasedAs(key, key(key)))
            .toList();
    List<Expression> values =
        values(key -> key.foldable() ? key : key(key), it -> it.call(it.value()));
    return Rewrites.aggregate(
        groupingKeys().stream().map(this::key).toList(),
        Streams.zip(values.stream(), columns().stream(), Plans::aliasedAs).toList(),
        Rewrites.withColumns(computed, plan));
  }
}
