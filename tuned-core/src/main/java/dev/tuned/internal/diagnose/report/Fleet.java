package dev.tuned.internal.diagnose.report;

import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.render.FleetPage;
import dev.tuned.internal.events.log.EventLog;
import dev.tuned.internal.runtime.Guard;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Diagnoses event logs one at a time, and keeps of each only its line on the page that ranks them.
 */
public final class Fleet {
  private static final String INDEX = "index";
  private static final int MAX_DEPTH = 4;
  private static final long BYTES_BETWEEN_NOTES = 256 << 20;

  private final HadoopFolder folder;
  private final Consumer<String> progress;
  private final Set<String> names = new HashSet<>(Set.of(INDEX));
  private final List<FleetPage.Entry> entries = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();

  /** Reports go to the folder, and a line for each step to the consumer. */
  public Fleet(HadoopFolder folder, Consumer<String> progress) {
    this.folder = folder;
    this.progress = progress;
  }

  /** Returns what is at a path, or else what matches it as a pattern. */
  public static List<FileStatus> find(String typed) throws IOException {
    Path path = HadoopFolder.pathOf(typed);
    FileSystem fileSystem = HadoopFolder.fileSystemOf(path, HadoopFolder.settings());
    FileStatus[] found =
        fileSystem.exists(path)
            ? new FileStatus[] {fileSystem.getFileStatus(path)}
            : typed.matches(".*[*?\\[{].*") ? fileSystem.globStatus(path) : null;
    if (found == null || found.length == 0) {
      throw new FileNotFoundException(
          "there is nothing at '" + typed + "'. Give a file or folder from spark.eventLog.dir.");
    }
    return List.of(found);
  }

  /** Returns whether these may hold more than one log. */
  public static boolean areMany(List<FileStatus> found) {
    return found.size() > 1 || !EventLog.isOneLog(found.get(0));
  }

  /** Returns the logs among these and in the folders below, less hidden files and reports. */
  public List<String> logsIn(List<FileStatus> found) throws IOException {
    Configuration settings = HadoopFolder.settings();
    Set<String> logs = new LinkedHashSet<>();
    for (FileStatus entry : found) {
      collect(HadoopFolder.fileSystemOf(entry.getPath(), settings), entry, 0, logs);
    }
    return List.copyOf(logs);
  }

  private void collect(FileSystem fileSystem, FileStatus entry, int depth, Set<String> logs) {
    Path path = entry.getPath();
    boolean hidden = path.getName().matches("(?s)[._].*|.*\\.html") || folder.is(entry);
    if (hidden && (depth > 0 || entry.isFile())) {
      return;
    }
    try {
      if (!EventLog.isOneLog(entry) && depth <= MAX_DEPTH) {
        Arrays.stream(fileSystem.listStatus(path))
            .sorted()
            .forEach(child -> collect(fileSystem, child, depth + 1, logs));
      } else if (!path.getName().endsWith(".json") || !HadoopFolder.isReport(fileSystem, path)) {
        logs.add(path.toString());
      }
    } catch (IOException e) {
      skip("Cannot read '" + path + "' (" + e + ").");
    }
  }

  /**
   * Diagnoses a log and writes its report.
   *
   * @return empty if the log could not be read, which is noted for the page
   * @throws IOException if the report cannot be written
   */
  public Optional<Report> add(String log) throws IOException {
    Report report;
    try {
      AtomicLong noted = new AtomicLong();
      report =
          LogReports.read(
              log,
              bytes -> {
                if (bytes - noted.get() >= BYTES_BETWEEN_NOTES) {
                  noted.set(bytes);
                  progress.accept("  read " + Words.size(bytes));
                }
              });
    } catch (IllegalArgumentException | UncheckedIOException e) {
      skip(String.valueOf(e.getMessage()));
      return Optional.empty();
    } catch (RuntimeException | LinkageError | VirtualMachineError e) {
      Guard.rethrowCancellation(e);
      skip("Cannot read '" + log + "' (" + e.getClass().getSimpleName() + ").");
      return Optional.empty();
    }
    String name =
        unique(report.application().id().isEmpty() ? "application" : report.application().id());
    progress.accept("  wrote " + folder.write(name, report));
    entries.add(FleetPage.Entry.of(name + ".html", report));
    return Optional.of(report);
  }

  private void skip(String problem) {
    problems.add(HadoopFolder.printable(problem));
    progress.accept("  " + HadoopFolder.printable(problem));
  }

  private String unique(String id) throws IOException {
    String name = HadoopFolder.fileName(id);
    for (int copy = 2; !names.add(name.toLowerCase(Locale.ROOT)) || folder.isTaken(name); copy++) {
      name = HadoopFolder.fileName(id) + "-" + copy;
    }
    return name;
  }

  public int diagnosed() {
    return entries.size();
  }

  public int skipped() {
    return problems.size();
  }

  /** Writes the page that ranks the applications, and returns its place. */
  public String writeIndex() throws IOException {
    return folder.write(INDEX + ".html", FleetPage.render(entries, problems));
  }
}
