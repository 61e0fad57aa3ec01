package dev.tuned.internal.compat;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** The methods by which core looks into a scan of a Delta table. Delta may be absent. */
public enum DeltaCall {
  PREPARED_SCAN("stats.PreparedDeltaFileIndex", "preparedScan"),
  PROTOCOL("stats.PreparedDeltaFileIndex", "protocol"),
  FILES("stats.DeltaScan", "files"),
  ALL_FILTERS("stats.DeltaScan", "allFilters"),
  PARTITION_FILTERS("stats.DeltaScan", "partitionFilters"),
  SCANNED("stats.DeltaScan", "scanned"),
  SCANNED_SNAPSHOT("stats.DeltaScan", "scannedSnapshot"),
  LOGICAL_ROWS("stats.DataSize", "logicalRows"),
  CHECKSUM("Snapshot", "checksumOpt"),
  SCHEMA("Snapshot", "schema"),
  ALL_FILES("VersionChecksum", "allFiles"),
  PATH("actions.AddFile", "path"),
  LOGICAL_RECORDS("actions.AddFile", "numLogicalRecords"),
  MIN_READER_VERSION("actions.Protocol", "minReaderVersion"),
  READER_FEATURE_NAMES("actions.Protocol", "readerFeatureNames"),
  PREPARE_SCHEMA_FOR_READ("DeltaParquetFileFormat", "prepareSchemaForRead");

  private final String owner;
  private final String method;

  DeltaCall(String owner, String method) {
    this.owner = "org.apache.spark.sql.delta." + owner;
    this.method = method;
  }

  /** Returns the name of one of the classes that have the method. */
  public String owner() {
    return owner;
  }

  public String method() {
    return method;
  }

  public Object on(Object target, Object... arguments) {
    return Members.call(target, method, arguments);
  }

  /** Calls a method that returns a Scala {@code Option}. */
  public Optional<Object> optionalOn(Object target) {
    return Scala.optional((Option<?>) on(target)).map(Object.class::cast);
  }

  /** Calls a method that returns a Scala collection. */
  public List<Object> listOn(Object target) {
    return Members.list(target, method, Object.class);
  }

  /** Returns a copy of a scan that reads other columns. Each Spark has another {@code copy}. */
  public static FileSourceScanExec withColumns(
      FileSourceScanExec scan, List<Attribute> output, StructType required) {
    return Members.copyWith(
        Members.copyWith(scan, "output", Scala.seq(output)), "requiredSchema", required);
  }
}
