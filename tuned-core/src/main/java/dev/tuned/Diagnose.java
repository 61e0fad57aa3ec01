package dev.tuned;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Enums;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.report.Fleet;
import dev.tuned.internal.diagnose.report.HadoopFolder;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.FileStatus;
import org.jspecify.annotations.Nullable;

/**
 * Diagnoses event logs from the command line: one, or a folder of them. It needs Spark's jars, and
 * starts no Spark.
 *
 * <pre>
 * spark-submit --class dev.tuned.Diagnose tuned-core.jar --out reports hdfs:///spark-logs
 * </pre>
 */
public final class Diagnose {
  private static final int OK = 0;
  private static final int FAILED = 1;
  private static final int WRONG_USE = 2;
  private static final int SOME_SKIPPED = 3;
  private static final int FOUND = 4;
  private static final String OUT = "--out";
  private static final String FAIL_ON = "--fail-on";
  private static final String HELP =
      """
      Reports why Spark applications were slow, from their event logs.

      Usage: spark-submit --class dev.tuned.Diagnose tuned-core.jar [OPTIONS] PATH...
             java -cp "tuned-core.jar:$SPARK_HOME/jars/*" dev.tuned.Diagnose [OPTIONS] PATH...

      PATH is an event log, a folder of them or a pattern such as 'logs/app-*', on any of
      Hadoop's file systems. Each application gets a report as HTML and JSON. Several also
      get index.html, which ranks them by the core-hours that their findings cost.

      Options:
        --out FOLDER         Where the reports go. The default is tuned-reports.
        --fail-on SEVERITY   Exit with 4 on a finding this severe: info, warning or critical.
        --help               Show this.

      Exit codes:
        0  Every log was diagnosed.
        1  No log could be read, or a report could not be written.
        2  The arguments are wrong.
        3  Some logs could not be read. The others were diagnosed.
        4  There is a finding as severe as --fail-on.
      """;

  private record Request(List<String> paths, String out, @Nullable Severity failOn) {
    boolean failsOn(Report report) {
      return failOn != null
          && report.findings().stream()
              .anyMatch(finding -> finding.severity().compareTo(failOn) >= 0);
    }
  }

  private Diagnose() {}

  /** Runs the command. {@code --help} lists its options and exit codes. */
  public static void main(String[] arguments) {
    int code = run(List.of(arguments), System.out, System.err);
    if (code != OK) {
      System.exit(code);
    }
  }

  static int run(List<String> arguments, PrintStream out, PrintStream err) {
    if (arguments.contains("--help") || arguments.contains("-h")) {
      out.print(HELP);
      return OK;
    }
    Request request;
    try {
      request = parse(arguments);
    } catch (IllegalArgumentException e) {
      err.println(HadoopFolder.printable(e.getMessage() + " See --help."));
      return WRONG_USE;
    }
    try {
      return diagnose(request, out, err);
    } catch (IOException | RuntimeException e) {
      err.println(
          HadoopFolder.printable("Cannot diagnose into '" + request.out + "': " + e.getMessage()));
      return FAILED;
    }
  }

  private static Request parse(List<String> arguments) {
    Map<String, String> options = new HashMap<>();
    List<String> paths = new ArrayList<>();
    for (Iterator<String> words = arguments.iterator(); words.hasNext(); ) {
      String word = words.next();
      if (word.startsWith("-")) {
        String[] option = word.split("=", 2);
        checkArgument(
            List.of(OUT, FAIL_ON).contains(option[0]), "There is no option %s.", option[0]);
        String value = option.length == 2 ? option[1] : words.hasNext() ? words.next() : "";
        checkArgument(!value.isBlank() && !value.startsWith("--"), "%s needs a value.", option[0]);
        options.put(option[0], value);
      } else if (!word.isBlank()) {
        paths.add(word);
      }
    }
    checkArgument(!paths.isEmpty(), "Give an event log or a folder of them.");
    String failOn = options.get(FAIL_ON);
    return new Request(
        paths,
        options.getOrDefault(OUT, "tuned-reports"),
        failOn == null ? null : severity(failOn));
  }

  private static Severity severity(String typed) {
    Severity severity =
        Enums.getIfPresent(Severity.class, typed.strip().toUpperCase(Locale.ROOT)).orNull();
    checkArgument(severity != null, "'%s' is no severity. Give info, warning or critical.", typed);
    return severity;
  }

  private static int diagnose(Request request, PrintStream out, PrintStream err)
      throws IOException {
    List<FileStatus> given = new ArrayList<>();
    for (String path : request.paths) {
      given.addAll(Fleet.find(path));
    }
    boolean many = Fleet.areMany(given);
    Fleet fleet = new Fleet(HadoopFolder.create(request.out), err::println);
    List<String> logs = many ? fleet.logsIn(given) : List.of(given.get(0).getPath().toString());
    boolean found = false;
    for (int index = 0; index < logs.size(); index++) {
      err.println(
          "[" + (index + 1) + "/" + logs.size() + "] " + HadoopFolder.printable(logs.get(index)));
      Optional<Report> report = fleet.add(logs.get(index));
      found |= report.filter(request::failsOn).isPresent();
      report.filter(one -> !many).ifPresent(out::println);
    }
    if (fleet.diagnosed() == 0) {
      err.println(
          "No event log could be read at '"
              + HadoopFolder.printable(String.join(" ", request.paths))
              + "'.");
      return FAILED;
    }
    if (many) {
      out.println(
          "Diagnosed "
              + fleet.diagnosed()
              + " and skipped "
              + fleet.skipped()
              + ": "
              + fleet.writeIndex());
    }
    return found ? FOUND : fleet.skipped() > 0 ? SOME_SKIPPED : OK;
  }
}
