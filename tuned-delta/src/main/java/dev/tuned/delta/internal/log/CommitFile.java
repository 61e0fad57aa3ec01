package dev.tuned.delta.internal.log;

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
import org.apache.spark.util.SerializableConfiguration;

/** One commit of the log: a file with an action on each line. */
public record CommitFile(long version, URI location) {

  /** Picks what it needs from a commit, and reads no further than it must. */
  public interface Reader<T> extends Serializable {
    Stream<T> read(long version, Stream<String> lines);
  }

  /**
   * Reads the commits in Spark's tasks. One that has expired in the meantime is left out. Only
   * strings, numbers and arrays may travel, because the job's Kryo may know no other class.
   */
  static <T> JavaRDD<T> scan(DeltaInternals table, List<CommitFile> commits, Reader<T> reader) {
    return scan(table, commits, reader, false);
  }

  private static <T> JavaRDD<T> scan(
      DeltaInternals table, List<CommitFile> commits, Reader<T> reader, boolean needsAll) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(table.session().sparkContext());
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    int tasks = Math.max(1, Math.min(commits.size(), context.defaultParallelism()));
    return context
        .parallelize(commits.stream().map(CommitFile::toText).toList(), tasks)
        .flatMap(text -> fromText(text).read(hadoop.value(), reader, needsAll).iterator());
  }

  /** As {@link #scan}, but the job fails if a commit has expired in the meantime. */
  public static <T> JavaRDD<T> scanAll(
      DeltaInternals table, List<CommitFile> commits, Reader<T> reader) {
    return scan(table, commits, reader, true);
  }

  private String toText() {
    return version + " " + location;
  }

  private static CommitFile fromText(String text) {
    String[] parts = text.split(" ", 2);
    return new CommitFile(Long.parseLong(parts[0]), URI.create(parts[1]));
  }

  private <T> List<T> read(Configuration hadoop, Reader<T> reader, boolean needed)
      throws IOException {
    Path path = new Path(location);
    try (var text =
        new BufferedReader(new InputStreamReader(path.getFileSystem(hadoop).open(path), UTF_8))) {
      return reader.read(version, text.lines().filter(line -> !line.isBlank())).toList();
    } catch (FileNotFoundException e) {
      if (needed) {
        throw new IOException(
            "Commit " + version + " expired from the log while it was being read. Run this again.",
            e);
      }
      return List.of();
    }
  }
}
