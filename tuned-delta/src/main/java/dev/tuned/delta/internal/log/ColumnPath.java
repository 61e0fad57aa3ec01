package dev.tuned.delta.internal.log;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A column, as the fields that lead to it from the top of a schema. */
public record ColumnPath(List<StructField> fields) {

  /** Finds a column by Spark's rules for case and quoting. */
  public static Optional<ColumnPath> find(SparkSession spark, StructType schema, String name) {
    boolean exact = Boolean.parseBoolean(spark.conf().get("spark.sql.caseSensitive").strip());
    BiPredicate<String, String> same = exact ? String::equals : String::equalsIgnoreCase;
    return walk(schema, DeltaInternals.nameParts(name), StructField::name, same);
  }

  /** Finds a column by the name that a commit logged, in whatever case its writer typed it. */
  static Optional<ColumnPath> findLogged(StructType schema, String name) {
    return walk(
        schema, DeltaInternals.nameParts(name), StructField::name, String::equalsIgnoreCase);
  }

  /** Finds this column in another version of the schema, where it may have another name. */
  Optional<ColumnPath> in(StructType schema) {
    List<String> physical = fields.stream().map(DeltaInternals::physicalName).toList();
    return walk(schema, physical, DeltaInternals::physicalName, String::equals);
  }

  private static Optional<ColumnPath> walk(
      StructType schema,
      List<String> parts,
      Function<StructField, String> nameOf,
      BiPredicate<String, String> same) {
    List<StructField> fields = new ArrayList<>();
    DataType level = schema;
    for (String part : parts) {
      Optional<StructField> field =
          Arrays.stream(level instanceof StructType struct ? struct.fields() : new StructField[0])
              .filter(candidate -> same.test(nameOf.apply(candidate), part))
              .findFirst();
      if (field.isEmpty()) {
        return Optional.empty();
      }
      fields.add(field.get());
      level = field.get().dataType();
    }
    return Optional.of(new ColumnPath(List.copyOf(fields)));
  }

  public ColumnPath child(StructField field) {
    return new ColumnPath(Stream.concat(fields.stream(), Stream.of(field)).toList());
  }

  public DataType type() {
    return fields.get(fields.size() - 1).dataType();
  }

  public String sql() {
    return Sql.name(fields.stream().map(StructField::name).toList());
  }

  /** Returns the name as the schema spells it, with backticks only where they are needed. */
  public String name() {
    return fields.stream()
        .map(StructField::name)
        .map(part -> part.contains(".") || part.contains("`") ? Sql.name(part) : part)
        .collect(joining("."));
  }
}
