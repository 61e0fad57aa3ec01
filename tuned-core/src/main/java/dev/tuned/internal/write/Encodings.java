package dev.tuned.internal.write;

import com.google.common.io.ByteStreams;
import com.google.common.io.CountingOutputStream;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.sample.Sample;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.datasources.DataSource$;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.OutputWriter;
import org.apache.spark.sql.execution.datasources.OutputWriterFactory;
import org.apache.spark.sql.execution.datasources.TextBasedFileFormat;
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Encodes sampled rows with the very writer and options that the real write will use. */
final class Encodings {
  private final SparkSession spark;
  private final FileFormat format;
  private final Map<String, String> options;

  Encodings(SparkSession spark, FileFormat format, Map<String, String> options) {
    this.spark = spark;
    this.format = format;
    this.options = options;
  }

  /** Throws for a format that does not write files, or that Spark does not know. */
  static Encodings of(SparkSession spark, String format, Map<String, String> options) {
    return new Encodings(spark, fileFormat(spark, format), options);
  }

  private static FileFormat fileFormat(SparkSession spark, String name) {
    Object source =
        instanceOf(DataSource$.MODULE$.lookupDataSource(name, spark.sessionState().conf()));
    return (FileFormat)
        (source instanceof FileDataSourceV2 newer
            ? instanceOf(newer.fallbackFileFormat())
            : source);
  }

  private static Object instanceOf(Class<?> type) {
    try {
      return type.getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(e);
    }
  }

  /** Returns about how many bytes this format takes for one in memory. */
  double usualShare() {
    return format instanceof TextBasedFileFormat ? 1.5 : 0.4;
  }

  /**
   * Returns the size of a file of some of the sample's rows. It is written to a temporary folder on
   * the driver, and deleted at once.
   *
   * @param share of each slice's rows, how many to take
   * @param sortedBy how many of the leading columns to sort by
   */
  Optional<Long> fileBytes(Sample sample, StructType schema, double share, int sortedBy) {
    if (!format
        .getClass()
        .getName()
        .matches("org\\.apache\\.spark\\.sql\\.(execution|avro)\\..*")) {
      // Any other writer may do more than write the file that it is given.
      return Optional.empty();
    }
    return Jobs.measure(
        spark,
        "encoding a sample",
        () -> {
          List<UnsafeRow> rows = new ArrayList<>(sample.collected(share));
          rows.sort(ordering(schema, sortedBy));
          try {
            return write(rows, schema);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  @SuppressWarnings("unchecked")
  private static Comparator<InternalRow> ordering(StructType schema, int columns) {
    List<DataType> types =
        Arrays.stream(schema.fields()).limit(columns).map(StructField::dataType).toList();
    return (Comparator<InternalRow>) Call.ORDERING_FOR_SCHEMA.onObject(Scala.seq(types));
  }

  private long write(List<UnsafeRow> rows, StructType schema) throws IOException {
    var settings = Scala.immutableMap(options);
    Job job = Job.getInstance(spark.sessionState().newHadoopConfWithOptions(settings));
    OutputWriterFactory factory = format.prepareWrite(spark, job, settings, schema);
    var context = new TaskAttemptContextImpl(job.getConfiguration(), new TaskAttemptID());
    Path folder = Files.createTempDirectory("tuned-sample");
    try {
      Path file = folder.resolve("sample" + factory.getFileExtension(context));
      String path = new org.apache.hadoop.fs.Path(file.toUri()).toString();
      OutputWriter writer = factory.newInstance(path, schema, context);
      try {
        rows.forEach(writer::write);
      } finally {
        writer.close();
      }
      return Files.size(file);
    } finally {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  /** Returns the size of the sample's rows in a shuffle. */
  long shuffleBytes(Sample sample) {
    SparkConf conf = spark.sparkContext().getConf();
    CountingOutputStream counter = new CountingOutputStream(ByteStreams.nullOutputStream());
    try (var output =
        new DataOutputStream(
            conf.getBoolean("spark.shuffle.compress", true)
                ? CompressionCodec$.MODULE$.createCodec(conf).compressedOutputStream(counter)
                : counter)) {
      for (UnsafeRow row : sample.collected(1)) {
        output.writeInt(row.getSizeInBytes());
        output.write(row.getBytes());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return counter.getCount();
  }
}
