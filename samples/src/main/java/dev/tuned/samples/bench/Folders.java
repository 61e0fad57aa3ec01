package dev.tuned.samples.bench;

import dev.tuned.size.DataSize;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Optional;
import org.apache.commons.io.FileUtils;

/** The folders that arms start from and write to. */
final class Folders {
  private Folders() {}

  static void delete(Path folder) {
    FileUtils.deleteQuietly(folder.toFile());
  }

  static void copy(Path from, Path to) {
    delete(to);
    try {
      FileUtils.copyDirectory(from.toFile(), to.toFile());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the number of Parquet files, and the size of the largest. */
  static String describe(Path folder) {
    var sizes = parquetFiles(folder).stream().mapToLong(File::length).summaryStatistics();
    return sizes.getCount() + " files, up to " + DataSize.ofBytes(sizes.getMax());
  }

  static Collection<File> parquetFiles(Path folder) {
    return FileUtils.listFiles(folder.toFile(), new String[] {"parquet"}, true);
  }

  /** Returns the folder of real flights, if the {@code FLIGHTS} variable names one. */
  static Optional<String> flights() {
    return Optional.ofNullable(System.getenv("FLIGHTS"));
  }
}
