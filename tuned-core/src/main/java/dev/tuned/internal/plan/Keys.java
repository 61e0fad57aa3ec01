package dev.tuned.internal.plan;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.compat.Members;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Jobs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * The key of a join or a grouping, boiled down to one long: its fingerprint. Keys that Spark holds
 * equal have equal fingerprints. Two that collide are merely routed alike, which is always safe.
 */
public final class Keys {
  /** Parquet skips pages by a short list of values, and Spark tests one without boxing. */
  private static final int MOST_LISTED = 10;

  private final List<Part> parts;

  /** One column of the key, and whether a null in it can match. */
  record Part(Expression value, boolean nullSafe) {}

  Keys(List<Part> parts) {
    this.parts = parts;
  }

  /** Returns a grouping key, in which null is a value like any other. */
  public static Keys grouping(Dataset<?> dataset, List<Column> columns) {
    LogicalPlan selected = Plans.analyzed(dataset.select(columns.toArray(Column[]::new)));
    return new Keys(
        Plans.expressions(selected).stream()
            .map(column -> new Part(column instanceof Alias alias ? alias.child() : column, true))
            .toList());
  }

  public List<Column> columns() {
    return parts.stream().map(part -> Plans.column(part.value)).toList();
  }

  /** Returns the condition that this key equals those columns, as the join would test it. */
  public Column matches(List<Column> others) {
    Column condition = functions.lit(true);
    for (int index = 0; index < parts.size(); index++) {
      Column own = Plans.column(parts.get(index).value);
      Column other = others.get(index);
      condition =
          condition.and(parts.get(index).nullSafe ? own.eqNullSafe(other) : own.equalTo(other));
    }
    return condition;
  }

  /** Returns the fingerprint, which is null for a key that can match nothing. */
  public Column fingerprint() {
    return Plans.column(fingerprintExpression());
  }

  /** Returns the test for any of these fingerprints. It is null where the fingerprint is. */
  public Column isAnyOf(Set<Long> fingerprints) {
    if (fingerprints.isEmpty()) {
      return functions.lit(false);
    }
    List<Long> sorted = fingerprints.stream().sorted().toList();
    return sorted.size() <= MOST_LISTED
        ? fingerprint().isin(sorted.toArray())
        : Plans.column(new InSet(fingerprintExpression(), Scala.<Object>seq(sorted).toSet()));
  }

  /**
   * Returns the fingerprint of a key that the user wrote out: a value, or for several columns a
   * {@code Row} or a {@code List}. It runs no job.
   *
   * @return empty for a key that can match nothing
   * @throws IllegalArgumentException if the value does not fit the key
   */
  public Optional<Long> fingerprintOf(SparkSession spark, @Nullable Object key) {
    List<?> values = valuesOf(key);
    checkArgument(
        values.size() == parts.size(),
        "A hot key has %s values, but the key has %s columns. Give a Row or a List with one for each.",
        values.size(),
        parts.size());
    List<Part> literals = new ArrayList<>();
    for (int index = 0; index < values.size(); index++) {
      Part part = parts.get(index);
      literals.add(
          new Part(literal(spark, values.get(index), part.value.dataType()), part.nullSafe));
    }
    return Optional.ofNullable((Long) new Keys(literals).fingerprintExpression().eval(null));
  }

  private List<?> valuesOf(@Nullable Object key) {
    if (key == null || parts.size() == 1) {
      return Collections.nCopies(parts.size(), key);
    }
    if (key instanceof Row row) {
      return IntStream.range(0, row.size()).mapToObj(row::get).toList();
    }
    return key instanceof List<?> list ? list : List.of(key);
  }

  private static Expression literal(SparkSession spark, @Nullable Object value, DataType type) {
    String zone = spark.sessionState().conf().sessionLocalTimeZone();
    Optional<Object> converted =
        Jobs.measure(
            spark,
            "reading a hot key",
            () ->
                value instanceof Row || value instanceof List
                    ? CatalystTypeConverters.createToCatalystConverter(type).apply(value)
                    : new Cast(Literal$.MODULE$.apply(value), type, Option.apply(zone)).eval(null));
    checkArgument(
        value == null || converted.isPresent(),
        "The hot key '%s' is no %s. Give values of the key's type.",
        value,
        type.simpleString());
    return new Literal(converted.orElse(null), type);
  }

  /** Returns a well-mixed long that is equal for equal keys. */
  public Expression hash() {
    return hash(List.of(fingerprintExpression()));
  }

  List<Expression> expressions() {
    return parts.stream().map(Part::value).toList();
  }

  private Expression fingerprintExpression() {
    List<Expression> values = parts.stream().map(part -> neverFailing(part.value)).toList();
    if (parts.size() == 1
        && !parts.get(0).nullSafe
        && values.get(0).dataType() instanceof IntegralType) {
      return new Cast(values.get(0), DataTypes.LongType, Option.empty());
    }
    Expression fingerprint = hash(values);
    for (int index = 0; index < parts.size(); index++) {
      if (!parts.get(index).nullSafe && values.get(index).nullable()) {
        Literal none = new Literal(null, DataTypes.LongType);
        fingerprint = new If(new IsNull(values.get(index)), none, fingerprint);
      }
    }
    return fingerprint;
  }

  /** Hashes the values as Spark compares them. One that it cannot is left out. */
  private static Expression hash(List<? extends Expression> values) {
    List<Expression> hashed = new ArrayList<>();
    for (Expression value : values) {
      if (isHashable(value.dataType())) {
        hashed.add(value);
      } else if (value.dataType() instanceof StringType) {
        Object collationKey =
            Members.object("org.apache.spark.sql.catalyst.expressions.CollationKey");
        hashed.add((Expression) Members.call(collationKey, "apply", value));
      }
    }
    return hashed.isEmpty()
        ? new Literal(0L, DataTypes.LongType)
        : Members.create(XxHash64.class, Scala.seq(hashed), 42L);
  }

  static boolean isHashable(DataType type) {
    return !type.existsRecursively(
        part ->
            part instanceof MapType
                || part instanceof UserDefinedType
                || part.typeName().matches("variant|geo.*|string collate .*"));
  }

  /** A filter that Spark would apply first may be all that keeps a key's cast from throwing. */
  private static Expression neverFailing(Expression key) {
    boolean safe =
        Plans.nodes(key).stream()
            .allMatch(
                node ->
                    node instanceof Attribute
                        || node instanceof Literal
                        || node instanceof GetStructField
                        || (node instanceof Cast cast
                            && Cast.canUpCast(cast.child().dataType(), cast.dataType())));
    return safe ? key : new TryEval(key);
  }
}
