package dev.tuned.integration;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** What lies in a file system, seen without Spark. */
record Stored(Configuration hadoop) {
  /** Returns the paths below a folder, except for markers and Delta's log. */
  Set<String> files(String folder) throws IOException {
    Path path = new Path(folder);
    Set<String> paths = new HashSet<>();
    for (var files = path.getFileSystem(hadoop).listFiles(path, true); files.hasNext(); ) {
      paths.add(files.next().getPath().toString());
    }
    paths.removeIf(file -> file.contains("/_"));
    return paths;
  }

  byte[] bytes(String file) throws IOException {
    Path path = new Path(file);
    try (InputStream input = path.getFileSystem(hadoop).open(path)) {
      return input.readAllBytes();
    }
  }

  String text(String file) throws IOException {
    return new String(bytes(file), UTF_8);
  }
}
