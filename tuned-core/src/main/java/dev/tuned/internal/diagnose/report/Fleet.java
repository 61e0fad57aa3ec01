package dev.tuned.internal.diagnose.report;

import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.render.FleetPage;
import dev.tuned.internal.events.log.EventLog;
import dev.tuned.internal.runtime.Guard;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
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

  /** Returns whether the path is a folder that may hold many logs. */
  public static boolean isFolderOfLogs(String path) throws IOException {
    Path given = new Path(path.strip());
    return !EventLog.isOneLog(
        HadoopFolder.fileSystemOf(given, HadoopFolder.settings()).getFileStatus(given));
  }

  /** Returns the logs in a folder and the folders below it, less hidden files and the reports. */
  public List<String> logsIn(String path) throws IOException {
    Path given = new Path(path.strip());
    List<String> logs = new ArrayList<>();
    collect(HadoopFolder.fileSystemOf(given, HadoopFolder.settings()), given, 0, logs);
    return logs;
  }

  private void collect(FileSystem fileSystem, Path parent, int depth, List<String> logs)
      throws IOException {
    FileStatus[] children = fileSystem.listStatus(parent);
    Arrays.sort(children);
    for (FileStatus child : children) {
      if (child.getPath().getName().matches("(?s)[._].*|.*\\.html") || folder.is(child)) {
        continue;
      }
      if (EventLog.isOneLog(child) || depth == MAX_DEPTH) {
        logs.add(child.getPath().toString());
        continue;
      }
      try {
        collect(fileSystem, child.getPath(), depth + 1, logs);
      } catch (IOException e) {
        skip("Cannot list '" + child.getPath() + "' (" + e + ").");
      }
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

  private String unique(String id) {
    String name = HadoopFolder.fileName(id);
    for (int copy = 2; !names.add(name.toLowerCase(Locale.ROOT)); copy++) {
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
