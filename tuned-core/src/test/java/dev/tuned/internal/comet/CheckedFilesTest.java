package dev.tuned.internal.comet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.stats.sample.Footers.Version;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckedFilesTest {
  private HadoopFsRelation table;

  @BeforeEach
  void writeOneFile(@TempDir Path folder) {
    SparkSession spark = TestSpark.plain(Map.of("fs.oss.impl", CountedFiles.class.getName()));
    String path = folder.resolve("names").toString();
    spark.range(0, 3, 1, 1).selectExpr("string(id) AS name").write().parquet(path);
    table = Plans.filesOf(spark.read().parquet(path).queryExecution().analyzed()).orElseThrow();
    CountedFiles.OPENED.set(0);
  }

  /** Each modification time makes the one file count as another. */
  private boolean passes(String scheme, int count) {
    var file = Plans.listFiles(table.location(), List.of()).get(0);
    String uri = scheme + "://" + file.getPath().toUri().getRawPath();
    List<Version> files =
        LongStream.range(0, count).mapToObj(time -> new Version(uri, file.getLen(), time)).toList();
    return CheckedFiles.allPass(table, files, ParquetCheck.of(table, table.schema()), () -> false);
  }

  @Test
  void manyFilesOfAnObjectStoreAreNotOpened() {
    assertThat(passes("oss", 257)).isFalse();
    assertThat(CountedFiles.OPENED).hasValue(0);
  }

  @Test
  void onlyUncheckedFilesCountTowardsTheLimit() {
    assertThat(passes("oss", 256)).isTrue();
    assertThat(passes("oss", 257)).isTrue();
    assertThat(CountedFiles.OPENED).hasValue(257);
  }

  @Test
  void otherStorageHasNoLimit() {
    assertThat(passes("file", 257)).isTrue();
  }

  /** Local files under an object store's scheme. */
  public static final class CountedFiles extends RawLocalFileSystem {
    static final AtomicInteger OPENED = new AtomicInteger();

    @Override
    public URI getUri() {
      return URI.create("oss:///");
    }

    @Override
    public FSDataInputStream open(org.apache.hadoop.fs.Path file, int bufferSize)
        throws IOException {
      OPENED.incrementAndGet();
      return super.open(file, bufferSize);
    }
  }
}
