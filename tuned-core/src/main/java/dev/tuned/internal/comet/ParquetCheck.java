package dev.tuned.internal.comet;

import static dev.tuned.internal.comet.NativeSupport.holds;

import dev.tuned.internal.compat.Call;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions;
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Tells whether Comet reads some columns of a Parquet file as Spark does.
 *
 * <p>Comet refuses text that is not valid UTF-8. It also takes every date and timestamp as it is
 * stored, where Spark converts those that were written in the old, Julian calendar, or refuses
 * them. The footer tells the calendar, and whether any value is old enough for that to matter.
 *
 * @param schema the columns to check, as the query reads them
 * @param trustsDates whether the reader is set to take dates and timestamps as they are, in a file
 *     that does not name the Spark which wrote it
 * @param trustsInt96 the same, for timestamps that are stored as INT96
 */
record ParquetCheck(StructType schema, boolean trustsDates, boolean trustsInt96)
    implements Serializable {
  /** From these days on, Spark converts no date and no timestamp. */
  private static final long FIRST_COMMON_DATE = LocalDate.of(1582, 10, 15).toEpochDay();

  private static final long FIRST_COMMON_TIMESTAMP = LocalDate.of(1900, 1, 1).toEpochDay();

  /** Comet's calendar ends about 262,000 years from now, short of Spark's. */
  private static final long MAX_DAYS = 260_000L * 365;

  /** The row groups whose middle lies in a range of a file's bytes. */
  record Split(String uri, long start, long end) implements Serializable {}

  static ParquetCheck of(HadoopFsRelation table, StructType read) {
    var options = new ParquetOptions(table.options(), table.sparkSession().sessionState().conf());
    return new ParquetCheck(
        new StructType(
            Arrays.stream(read.fields())
                .filter(field -> mayBeText(field.dataType()) || isTime(field.dataType()))
                .toArray(StructField[]::new)),
        isCorrected(Call.DATETIME_REBASE_MODE_IN_READ.on(options)),
        isCorrected(Call.INT96_REBASE_MODE_IN_READ.on(options)));
  }

  private static boolean isCorrected(Object mode) {
    return mode.toString().equals("CORRECTED");
  }

  /** Comet also refuses a column of text that the query reads as binary. */
  private static boolean mayBeText(DataType type) {
    return holds(type, StringType.class) || holds(type, BinaryType.class);
  }

  private static boolean isTime(DataType type) {
    return holds(type, DatetimeType.class);
  }

  List<String> columns() {
    return List.of(schema.fieldNames());
  }

  boolean readsText() {
    return holds(schema, StringType.class);
  }

  ParquetCheck only(Set<String> columns) {
    StructField[] fields =
        Arrays.stream(schema.fields())
            .filter(field -> columns.contains(field.name()))
            .toArray(StructField[]::new);
    return new ParquetCheck(new StructType(fields), trustsDates, trustsInt96);
  }

  /** Returns a text that differs for checks that can have different outcomes. */
  String identity() {
    return schema.json() + trustsDates + trustsInt96;
  }

  boolean passes(Split split, Configuration conf) throws IOException {
    Path path = new Path(URI.create(split.uri()));
    ParquetReadOptions options =
        HadoopReadOptions.builder(conf, path).withRange(split.start(), split.end()).build();
    try (var reader = ParquetFileReader.open(HadoopInputFile.fromPath(path, conf), options)) {
      Map<String, String> writer = reader.getFileMetaData().getKeyValueMetaData();
      MessageType stored = reader.getFileMetaData().getSchema();
      if (!Arrays.stream(schema.fields()).allMatch(field -> isFoundByName(field, stored))) {
        return false;
      }
      List<ColumnDescriptor> texts = new ArrayList<>();
      for (ColumnDescriptor column : stored.getColumns()) {
        for (DataType read : typesReadFrom(schema, List.of(column.getPath())).toList()) {
          if (isText(column.getPrimitiveType(), read)) {
            texts.add(column);
          } else if (isTime(read) && !timesPass(reader.getRowGroups(), column, read, writer)) {
            return false;
          }
        }
      }
      return ParquetText.isValid(reader, texts);
    }
  }

  /** This check goes by name, so it would miss a column whose field id has another name here. */
  private static boolean isFoundByName(StructField read, MessageType stored) {
    return !ParquetUtils.hasFieldId(read)
        || stored.getFields().stream()
            .filter(
                it -> it.getId() != null && it.getId().intValue() == ParquetUtils.getFieldId(read))
            .allMatch(it -> it.getName().equalsIgnoreCase(read.name()));
  }

  /**
   * Returns the type as which the query reads a stored column, if it does. Arrays and maps have
   * several layouts, so all that is stored inside one counts as read. Letter case is ignored.
   */
  private static Stream<DataType> typesReadFrom(DataType type, List<String> path) {
    return type instanceof StructType struct && !path.isEmpty()
        ? Arrays.stream(struct.fields())
            .filter(field -> field.name().equalsIgnoreCase(path.get(0)))
            .flatMap(field -> typesReadFrom(field.dataType(), path.subList(1, path.size())))
        : Stream.of(type);
  }

  private static boolean isText(PrimitiveType stored, DataType read) {
    LogicalTypeAnnotation meaning = stored.getLogicalTypeAnnotation();
    return stored.getPrimitiveTypeName() == PrimitiveTypeName.BINARY
        && (meaning == null
            ? holds(read, StringType.class)
            : !(meaning instanceof DecimalLogicalTypeAnnotation));
  }

  private boolean timesPass(
      List<BlockMetaData> groups,
      ColumnDescriptor column,
      DataType read,
      Map<String, String> writer) {
    PrimitiveType stored = column.getPrimitiveType();
    if (stored.getPrimitiveTypeName() == PrimitiveTypeName.INT96) {
      // INT96 has no usable statistics.
      return hasNewCalendar(writer, "3.1.0", "legacyINT96", trustsInt96);
    }
    LogicalTypeAnnotation meaning = stored.getLogicalTypeAnnotation();
    long unitsInDay;
    long firstCommonDay;
    if (meaning instanceof TimestampLogicalTypeAnnotation timestamp) {
      unitsInDay =
          switch (timestamp.getUnit()) {
            case MILLIS -> 86_400_000L;
            case MICROS -> 86_400_000_000L;
            case NANOS -> 86_400_000_000_000L;
          };
      firstCommonDay = FIRST_COMMON_TIMESTAMP;
    } else if (meaning instanceof DateLogicalTypeAnnotation) {
      unitsInDay = 1;
      firstCommonDay = FIRST_COMMON_DATE;
    } else {
      // Either a plain number that is read as a time, or its neighbor inside an array or a map.
      return !(read instanceof DatetimeType);
    }
    boolean isNew = hasNewCalendar(writer, "3.0.0", "legacyDateTime", trustsDates);
    return groups.stream()
        .map(group -> ParquetText.chunkOf(group, column))
        .allMatch(chunk -> isWithin(chunk, unitsInDay, isNew ? -MAX_DAYS : firstCommonDay, isNew));
  }

  /** Spark compares the versions as text, too. */
  private static boolean hasNewCalendar(
      Map<String, String> writer, String since, String legacyKey, boolean ifUnknown) {
    String version = writer.get("org.apache.spark.version");
    return version == null
        ? ifUnknown
        : version.compareTo(since) >= 0 && !writer.containsKey("org.apache.spark." + legacyKey);
  }

  private static boolean isWithin(
      ColumnChunkMetaData chunk, long unitsInDay, long firstDay, boolean ifUnknown) {
    Statistics<?> values = chunk.getStatistics();
    if (values == null || !values.hasNonNullValue()) {
      return ifUnknown || (values != null && values.getNumNulls() == chunk.getValueCount());
    }
    return Math.floorDiv(((Number) values.genericGetMin()).longValue(), unitsInDay) >= firstDay
        && Math.floorDiv(((Number) values.genericGetMax()).longValue(), unitsInDay) <= MAX_DAYS;
  }
}
