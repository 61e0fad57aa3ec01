package dev.tuned.internal.stats.sample;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.tuned.internal.compat.Scala;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.sql.execution.datasources.PartitionedFile;

/** Reads the row groups of Parquet files and the stripes of ORC files. */
public final class Footers {
  private static final int THREADS = 8;

  /** A join, a cache and a write of one job look at the same files. */
  private static final Cache<Version, Footer> RECENT =
      CacheBuilder.newBuilder()
          .maximumWeight(100_000)
          .<Version, Footer>weigher(
              (file, footer) -> 1 + footer.groups().size() + footer.bytes().size())
          .build();

  record Group(long start, long bytes, long rows) {}

  /**
   * What one file says of itself.
   *
   * @param bytes for each column of varying width, by its name in lower case, its decoded bytes
   */
  record Footer(List<Group> groups, Map<String, Long> bytes) {}

  /** A file as it was when it was listed. */
  public record Version(String path, long bytes, long modified) {
    static Version of(PartitionedFile file) {
      return new Version(file.urlEncodedPath(), file.fileSize(), file.modificationTime());
    }
  }

  private Footers() {}

  /** Returns each file's footer, in the order of the files. */
  static List<Footer> read(List<PartitionedFile> files, boolean parquet, Configuration conf) {
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      List<Future<Footer>> reads =
          files.stream().map(file -> threads.submit(() -> recall(file, parquet, conf))).toList();
      List<Footer> groups = new ArrayList<>();
      for (Future<Footer> read : reads) {
        groups.add(read.get());
      }
      return groups;
    } catch (ExecutionException | InterruptedException e) {
      throw Scala.<RuntimeException>rethrow(e);
    } finally {
      threads.shutdownNow();
    }
  }

  private static Footer recall(PartitionedFile file, boolean parquet, Configuration conf)
      throws ExecutionException {
    return RECENT.get(
        Version.of(file), () -> parquet ? rowGroups(file, conf) : stripes(file, conf));
  }

  private static Footer rowGroups(PartitionedFile file, Configuration conf) throws IOException {
    ParquetReadOptions options = HadoopReadOptions.builder(conf, file.toPath()).build();
    try (var reader =
        ParquetFileReader.open(HadoopInputFile.fromPath(file.toPath(), conf), options)) {
      return new Footer(
          reader.getRowGroups().stream()
              .map(it -> new Group(it.getStartingPos(), it.getCompressedSize(), it.getRowCount()))
              .toList(),
          DecodedSizes.of(reader));
    }
  }

  private static Footer stripes(PartitionedFile file, Configuration conf) throws IOException {
    try (Reader reader = OrcFile.createReader(file.toPath(), OrcFile.readerOptions(conf))) {
      return new Footer(
          reader.getStripes().stream()
              .map(it -> new Group(it.getOffset(), it.getLength(), it.getNumberOfRows()))
              .toList(),
          DecodedSizes.of(reader));
    }
  }
}
