package dev.tuned.internal.write.sink;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.ZOrderNote;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.datasources.DataSourceUtils;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.SaveIntoDataSourceCommand;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * A write to a Delta table: a {@code save} to a path, or a V2 command. A CREATE TABLE AS SELECT
 * runs one of the latter on a staged table. Delta may be absent, so it is known by its classes'
 * names.
 */
public final class DeltaSink implements Sink {
  private static final String DELTA = "org.apache.spark.sql.delta.";
  private static final String SETTINGS = "spark.databricks.";
  private static final int DEFAULT_PREFIX_LENGTH = 32;
  private static final int DEFAULT_INDEXED_COLUMNS = 32;

  private final SparkSession spark;
  private final LogicalPlan command;
  private final Object scalaOptions;
  private final Map<String, String> options;

  /** Opening a table by its path lists its log, which a small write should not pay for twice. */
  private final Supplier<Table> table;

  private DeltaSink(
      SparkSession spark, LogicalPlan command, Object scalaOptions, Supplier<Table> table) {
    this.spark = spark;
    this.command = command;
    this.scalaOptions = scalaOptions;
    this.table = Suppliers.memoize(table::get);
    options = Sink.caseless(scalaOptions);
  }

  public static Optional<Sink> of(SparkSession spark, LogicalPlan plan) {
    if (plan instanceof SaveIntoDataSourceCommand save
        && save.dataSource() instanceof TableProvider source
        && isDeltas(source)) {
      return Optional.of(
          new DeltaSink(spark, plan, save.options(), () -> open(source, save.options())));
    }
    return plan instanceof V2WriteCommand write
            && Call.WRITE_OPTIONS.isIn(write)
            && write.table() instanceof DataSourceV2Relation relation
            && isDeltas(relation.table())
        ? Optional.of(new DeltaSink(spark, plan, Call.WRITE_OPTIONS.on(write), relation::table))
        : Optional.empty();
  }

  private static boolean isDeltas(Object value) {
    return value.getClass().getName().startsWith(DELTA);
  }

  private static Table open(TableProvider source, Object options) {
    return source.getTable(new StructType(), new Transform[0], Sink.caseless(options));
  }

  @Override
  public LogicalPlan query() {
    return command instanceof SaveIntoDataSourceCommand save
        ? save.query()
        : ((V2WriteCommand) command).query();
  }

  @Override
  public List<String> partitionColumns() {
    String given = options.get(DataSourceUtils.PARTITIONING_COLUMNS_KEY());
    List<String> named =
        given == null
            ? List.of()
            : Scala.list(Call.DECODE_PARTITIONING_COLUMNS.onObject(given), String.class);
    return named.isEmpty() && !replacesSchema()
        ? Stream.of(table.get().partitioning())
            .filter(transform -> transform.name().equals("identity"))
            .map(transform -> String.join(".", transform.references()[0].fieldNames()))
            .toList()
        : named;
  }

  /** Such a write also drops the table's partition columns. */
  private boolean replacesSchema() {
    return command instanceof SaveIntoDataSourceCommand save
        && save.mode() == SaveMode.Overwrite
        && Boolean.parseBoolean(options.get("overwriteSchema"));
  }

  @Override
  public Optional<BucketSpec> buckets() {
    return Optional.empty();
  }

  @Override
  public boolean laysOutItself() {
    return options.containsKey("replaceOn")
        || options.containsKey("replaceUsing")
        || Optional.ofNullable(options.get("optimizeWrite"))
            .or(() -> setting("delta.optimizeWrite.enabled"))
            .or(() -> property("autoOptimize.optimizeWrite"))
            .filter(Boolean::parseBoolean)
            .isPresent();
  }

  /** Returns how many characters of text the statistics of a file keep. */
  public int textPrefixLength() {
    return property("dataSkippingStringPrefixLength")
        .or(() -> setting("io.skipping.stringPrefixLength"))
        .map(Integer::parseInt)
        .orElse(DEFAULT_PREFIX_LENGTH);
  }

  /** Returns whether the column lies past those for which Delta keeps statistics. */
  public boolean keepsNoStatisticsOf(String column) {
    int kept =
        property("dataSkippingNumIndexedCols")
            .map(Integer::parseInt)
            .orElse(DEFAULT_INDEXED_COLUMNS);
    List<String> partitionColumns = partitionColumns();
    long before =
        Stream.concat(
                Stream.of(table.get().columns()).map(it -> it.name()),
                Stream.of(query().schema().fieldNames()))
            .distinct()
            .takeWhile(name -> !name.equalsIgnoreCase(column))
            .filter(name -> !partitionColumns.contains(name))
            .count();
    return property("dataSkippingStatsColumns").isEmpty() && kept >= 0 && before >= kept;
  }

  /** Returns the option that notes a Z-order in the commit, unless the user has a note for it. */
  public Map<String, String> recording(List<String> zOrderBy) {
    return options.containsKey("userMetadata")
            || setting("delta.commitInfo.userMetadata").isPresent()
        ? Map.of()
        : Map.of("userMetadata", ZOrderNote.of(zOrderBy));
  }

  private Optional<String> property(String name) {
    Map<String, String> properties = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    properties.putAll(table.get().properties());
    properties.putAll(options);
    return Optional.ofNullable(properties.get("delta." + name))
        .map(String::strip)
        .or(() -> setting("delta.properties.defaults." + name));
  }

  private Optional<String> setting(String name) {
    SQLConf conf = spark.sessionState().conf();
    return conf.contains(SETTINGS + name)
        ? Optional.of(conf.getConfString(SETTINGS + name).strip())
        : Optional.empty();
  }

  @Override
  public FileFormat format() {
    return new ParquetFileFormat();
  }

  @Override
  public Map<String, String> options() {
    return options;
  }

  /** A staged table takes the options of its SQL statement only if the write has none. */
  @Override
  public boolean takesOptions() {
    return !options.isEmpty() || !(table.get() instanceof StagedTable);
  }

  @Override
  public LogicalPlan with(LogicalPlan query, Map<String, String> more) {
    Map<String, String> added = more.isEmpty() || takesOptions() ? more : Map.of();
    if (command instanceof V2WriteCommand write) {
      LogicalPlan changed = (LogicalPlan) write.withNewQuery(query).storeAnalyzedQuery();
      changed.copyTagsFrom(command);
      return Sink.withOptions(changed, Field.WRITE_OPTIONS, scalaOptions, added);
    }
    return Sink.withOptions(
        Field.QUERY.replaceIn(command, query), Field.OPTIONS, scalaOptions, added);
  }
}
