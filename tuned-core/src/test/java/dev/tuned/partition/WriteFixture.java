package dev.tuned.partition;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.io.TempDir;

/** Input, a folder to write it to, and checks on the files. */
abstract class WriteFixture {
  static final long TARGET = 512 << 10;
  static final String RANDOM = "md5(string(id))";
  static final String REPETITIVE = "repeat('x', 300)";

  final SparkSession spark = TestSpark.session();
  @TempDir Path folder;

  Dataset<Row> rows(long count, int partitions, String text) {
    return spark.range(0, count, 1, partitions).selectExpr("id", text + " AS text");
  }

  String path(String name) {
    return folder.resolve(name).toString();
  }

  List<File> files(String name) {
    return FileUtils.listFiles(new File(path(name)), null, true).stream()
        .filter(file -> file.getName().startsWith("part-"))
        .toList();
  }

  long bytes(String name) {
    return files(name).stream().mapToLong(File::length).sum();
  }

  void assertNearTarget(String name) {
    List<Long> sizes = files(name).stream().map(File::length).toList();
    long good =
        sizes.stream()
            .filter(size -> size >= TARGET / 2 && size <= TARGET * 1.5)
            .mapToLong(it -> it)
            .sum();
    assertThat((double) good / bytes(name)).as("%s", sizes).isGreaterThanOrEqualTo(0.9);
  }

  void assertHolds(String name, String format, Dataset<Row> expected) {
    Dataset<Row> read = spark.read().schema(expected.schema()).format(format).load(path(name));
    String[] checksum = {"count(*)", "sum(hash(" + String.join(",", expected.columns()) + "))"};
    assertThat(read.selectExpr(checksum).first()).isEqualTo(expected.selectExpr(checksum).first());
  }

  static SizedWriter writer(Dataset<?> rows) {
    return Tuned.write(rows).targetFileSize("512 KiB");
  }
}
