package dev.tuned.delta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.net.URI;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.util.SerializableConfiguration;

/** One commit of the log: a file with an action on each line. */
record CommitFile(long version, URI location) {

  /** Picks what it needs from a commit, and reads no further than it must. */
  interface Reader<T> extends Serializable {
    Stream<T> read(long version, Stream<String> lines);
  }

  /**
   * Reads the commits in Spark's tasks. One that has expired in the meantime is left out. Only
   * rows, strings and numbers may travel, because bare Kryo cannot carry a record.
   */
  static <T> JavaRDD<T> scan(DeltaInternals table, List<CommitFile> commits, Reader<T> reader) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(table.session().sparkContext());
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    int tasks = Math.max(1, Math.min(commits.size(), context.defaultParallelism()));
    return context
        .parallelize(commits.stream().map(CommitFile::toRow).toList(), tasks)
        .flatMap(row -> fromRow(row).read(hadoop.value(), reader).iterator());
  }

  private Row toRow() {
    return RowFactory.create(version, location.toString());
  }

  private static CommitFile fromRow(Row row) {
    return new CommitFile(row.getLong(0), URI.create(row.getString(1)));
  }

  private <T> List<T> read(Configuration hadoop, Reader<T> reader) throws IOException {
    Path path = new Path(location);
    try (var text =
        new BufferedReader(new InputStreamReader(path.getFileSystem(hadoop).open(path), UTF_8))) {
      return reader.read(version, text.lines().filter(line -> !line.isBlank())).toList();
    } catch (FileNotFoundException e) {
      return List.of();
    }
  }
}
