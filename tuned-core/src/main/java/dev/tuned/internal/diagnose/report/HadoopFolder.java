package dev.tuned.internal.diagnose.report;

import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.deploy.SparkHadoopUtil$;

/** A folder that gets reports, on any of Hadoop's file systems. */
public final class HadoopFolder {
  private static final int MAX_NAME_LENGTH = 150;

  private final FileSystem fileSystem;
  private final Path path;

  HadoopFolder(String folder, Configuration settings) throws IOException {
    Path given = pathOf(folder);
    fileSystem = fileSystemOf(given, settings);
    path = fileSystem.makeQualified(given);
  }

  /** Makes the folder, so that a path that cannot be written is found before any work. */
  public static HadoopFolder create(String folder) throws IOException {
    HadoopFolder made = new HadoopFolder(folder, settings());
    if (!made.fileSystem.mkdirs(made.path)) {
      throw new IOException("the folder cannot be made");
    }
    return made;
  }

  /** Returns the running context's settings, or else those of {@code spark-submit} or the JVM. */
  static Configuration settings() {
    return dev.tuned.internal.compat.Configuration.liveContext()
        .map(SparkContext::hadoopConfiguration)
        .orElseGet(() -> SparkHadoopUtil$.MODULE$.get().newConfiguration(new SparkConf()));
  }

  /** Hadoop would take the start of a name such as {@code app-10:30} for a scheme. */
  static Path pathOf(String typed) {
    String path = typed.strip();
    return new Path(path.matches("[^/:]{2,}:[^/].*") ? "./" + path : path);
  }

  /** On a local disk, Hadoop would keep a checksum beside each file, and trust a stale one. */
  static FileSystem fileSystemOf(Path path, Configuration settings) throws IOException {
    FileSystem found = path.getFileSystem(settings);
    return found instanceof ChecksumFileSystem local ? local.getRawFileSystem() : found;
  }

  /** Returns text about a path as it may be printed: on one line, and with no credentials. */
  public static String printable(Object text) {
    return Words.oneLine(text.toString())
        .replaceAll("://[^/@\\s]*:\\S*@", "://...@")
        .replaceAll("\\?\\S*=\\S*", "");
  }

  /** Returns a name that is safe as a file's and in a link. */
  static String fileName(String name) {
    String safe = name.replaceAll("[^\\w.-]|^\\.", "_");
    return safe.substring(0, Math.min(MAX_NAME_LENGTH, safe.length()));
  }

  boolean is(FileStatus folder) {
    return folder.getPath().equals(path);
  }

  /** Returns whether a report of this name would replace another kind of file, such as a log. */
  boolean isTaken(String name) throws IOException {
    Path json = new Path(path, name + ".json");
    return fileSystem.exists(json) && !isReport(fileSystem, json);
  }

  static boolean isReport(FileSystem fileSystem, Path file) throws IOException {
    try (InputStream input = fileSystem.open(file)) {
      return new String(input.readNBytes(32), StandardCharsets.UTF_8)
          .matches("(?s)\\{\\s*\"version\".*");
    }
  }

  /** Writes a report's page and its JSON, and returns the page's place. */
  String write(String name, Report report) throws IOException {
    write(name + ".json", report.toJson());
    return write(name + ".html", report.toHtml());
  }

  String write(String name, String text) throws IOException {
    Path file = new Path(path, name);
    try (OutputStream output = fileSystem.create(file, true)) {
      output.write(text.getBytes(StandardCharsets.UTF_8));
    }
    return printable(file);
  }
}
