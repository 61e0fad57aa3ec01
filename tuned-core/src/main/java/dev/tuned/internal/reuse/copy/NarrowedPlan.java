package dev.tuned.internal.reuse.copy;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.Demand.Part;
import dev.tuned.internal.reuse.reads.RowFilter;
import dev.tuned.internal.reuse.reads.SharedPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** A shared plan cut down to the columns, struct fields and rows that some demands need. */
final class NarrowedPlan {
  private final SharedPlan shared;
  private final List<Demand> demands;
  private final List<Attribute> output;
  private final List<Integer> columns;

  NarrowedPlan(SharedPlan shared, List<Demand> demands) {
    this.shared = shared;
    this.demands = demands;
    this.output = Plans.output(shared.plan());
    this.columns = Demand.columnsOf(demands);
  }

  LogicalPlan logical() {
    LogicalPlan rows =
        RowFilter.anyOf(Demand.widestFilters(demands), output)
            .<LogicalPlan>map(condition -> new Filter(condition, shared.plan()))
            .orElse(shared.plan());
    var values = columns.stream().map(this::valueOf).toList();
    return Plans.project(values, rows);
  }

  /** Returns the value under the column's name and identity. */
  static Expression named(Expression value, Attribute column) {
    return CaseClass.ALIAS.create(
        value,
        column.name(),
        column.exprId(),
        Call.QUALIFIER.on(column),
        Option.apply(column.metadata()),
        Scala.seq(List.of()));
  }

  private Expression valueOf(int position) {
    Attribute column = output.get(position);
    Expression value = neededFields(position);
    return value instanceof Attribute ? value : named(value, column.newInstance());
  }

  private Expression neededFields(int position) {
    Attribute column = output.get(position);
    Set<Part> parts = Demand.partsOf(demands);
    if (parts.contains(new Part(position, Part.WHOLE))) {
      return column;
    }
    StructField[] fields = ((StructType) column.dataType()).fields();
    List<Expression> namesAndValues = new ArrayList<>();
    for (int index = 0; index < fields.length; index++) {
      namesAndValues.add(CaseClass.LITERAL.create(fields[index].name()));
      namesAndValues.add(
          parts.contains(new Part(position, index))
              ? new GetStructField(column, index, Option.empty())
              : blank(fields[index].dataType(), fields[index].nullable()));
    }
    Expression struct = CaseClass.CREATE_NAMED_STRUCT.create(Scala.seq(namesAndValues));
    return column.nullable()
        ? new If(new IsNull(column), new Literal(null, struct.dataType()), struct)
        : struct;
  }

  private static Expression blank(DataType type, boolean nullable) {
    return nullable ? new Literal(null, type) : (Expression) Call.DEFAULT_LITERAL.onObject(type);
  }
}
