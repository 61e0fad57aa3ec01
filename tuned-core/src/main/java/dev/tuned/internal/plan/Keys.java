package dev.tuned.internal.plan;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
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
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.optimizer.UnwrapCastInBinaryComparison;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.types.CalendarIntervalType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.ObjectType;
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
  private static final int MAX_LISTED = 10;

  private final List<Part> parts;

  /** One column of the key, and whether a null in it can match. */
  record Part(Expression value, boolean nullSafe) {}

  Keys(List<Part> parts) {
    this.parts = parts;
  }

  /** Returns a join's key, in which a null matches nothing. */
  public static Keys of(List<Expression> values) {
    return new Keys(values.stream().map(value -> new Part(value, false)).toList());
  }

  /** Returns a grouping key, in which null is a value like any other. */
  public static Keys grouping(Dataset<?> dataset, List<Column> columns) {
    LogicalPlan selected = Plans.analyzed(dataset.select(columns.toArray(Column[]::new)));
    return new Keys(
        Plans.expressions(selected).stream()
            .map(column -> new Part(column instanceof Alias alias ? alias.child() : column, true))
            .toList());
  }

  /** Returns the condition that this key equals those columns, as the join would test it. */
  public Expression matches(List<? extends Expression> others) {
    return IntStream.range(0, parts.size())
        .<Expression>mapToObj(
            at ->
                parts.get(at).nullSafe
                    ? new EqualNullSafe(parts.get(at).value, others.get(at))
                    : new EqualTo(parts.get(at).value, others.get(at)))
        .reduce(And::new)
        .orElseThrow();
  }

  /** Returns the last parts of the key. The optimizer puts those that it adds in front. */
  Keys last(int count) {
    return new Keys(parts.subList(Math.max(0, parts.size() - count), parts.size()));
  }

  /** Returns the test for any of these fingerprints. It is null where the fingerprint is. */
  public Expression isAnyOf(Set<Long> fingerprints) {
    List<Long> sorted = fingerprints.stream().sorted().toList();
    if (sorted.isEmpty()) {
      return Expressions.literal(false);
    }
    if (sorted.size() > MAX_LISTED) {
      return new InSet(fingerprint(), Scala.<Object>seq(sorted).toSet());
    }
    Expression listed =
        CaseClass.IN.create(
            fingerprint(), Scala.seq(sorted.stream().map(Expressions::literal).toList()));
    // Parquet takes the test only on the column itself, and not on a cast of it.
    Filter test = new Filter(listed, new OneRowRelation());
    return ((Filter) UnwrapCastInBinaryComparison.apply(test)).condition();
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
    return Optional.ofNullable((Long) new Keys(literals).fingerprint().eval(null));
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
    return hash(List.of(fingerprint()));
  }

  public List<Expression> expressions() {
    return parts.stream().map(Part::value).toList();
  }

  /** Returns the fingerprint, which is null for a key that can match nothing. */
  public Expression fingerprint() {
    List<Expression> values = expressions();
    if (parts.size() == 1
        && !parts.get(0).nullSafe
        && values.get(0).dataType() instanceof IntegralType) {
      return values.get(0).dataType().equals(DataTypes.LongType)
          ? values.get(0)
          : new Cast(values.get(0), DataTypes.LongType, Option.empty());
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
        hashed.add((Expression) Call.COLLATION_KEY.onObject(value));
      }
    }
    return Expressions.hash(hashed);
  }

  /**
   * Returns whether values that Spark groups together are the same in every way. Zero and minus
   * zero are not, nor are texts that are equal by a collation.
   */
  public static boolean groupsExactly(DataType type) {
    return isHashable(type)
        && !type.existsRecursively(
            part ->
                part instanceof DoubleType
                    || part instanceof FloatType
                    || part instanceof CalendarIntervalType
                    || part instanceof ObjectType);
  }

  public static boolean isHashable(DataType type) {
    return !type.existsRecursively(
        part ->
            part instanceof MapType
                || part instanceof UserDefinedType
                || part.typeName().matches("variant|geo.*|string collate .*"));
  }
}
