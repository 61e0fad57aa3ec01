package dev.tuned.samples.bench;

import static java.util.Comparator.comparingDouble;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.errorprone.annotations.FormatMethod;
import dev.tuned.samples.bench.Medians.Pair;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Fills in the tables and the chart of the manual from the last run of each benchmark.
 *
 * <p>In the page, a comment names a layout and some runs, such as {@code <!-- cases jobs-1.0 -->}.
 * All up to the next {@code <!-- end -->} is replaced.
 */
@Command(name = "Publish", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class Publish implements Callable<Integer> {
  private static final Pattern BLOCK =
      Pattern.compile(
          "(<!-- (cases|jobs|queries|chart) ([^>]+) -->).*?<!-- end -->", Pattern.DOTALL);

  @Option(names = "--folder", description = "Where the benchmarks ran.")
  private Path folder = Path.of("target", "bench");

  @Option(names = "--page", description = "The page to rewrite.")
  private Path page = Path.of("docs", "benchmarks.md");

  Publish() {}

  /** Rewrites the page. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Publish()).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    Files.writeString(
        page,
        BLOCK
            .matcher(Files.readString(page))
            .replaceAll(
                block -> {
                  List<String> runs = Splitter.on(' ').splitToList(block.group(3));
                  String body =
                      switch (block.group(2)) {
                        case "cases" -> cases(runs);
                        case "jobs" -> runs.stream().map(this::jobs).collect(joining("\n"));
                        case "queries" -> queries(runs);
                        default -> chart(runs);
                      };
                  return Matcher.quoteReplacement(block.group(1) + "\n" + body + "<!-- end -->");
                }));
    return 0;
  }

  /** A row for each case: its baseline's seconds, and each other arm's speed-up. */
  private String cases(List<String> runs) {
    StringBuilder table =
        new StringBuilder("| Run | Case | Baseline | Speed-up |\n|---|---|---|---|\n");
    for (String run : runs) {
      Medians.read(folder, run)
          .seconds()
          .forEach(
              (work, arms) -> {
                Map.Entry<String, Double> first = arms.entrySet().iterator().next();
                String others =
                    arms.entrySet().stream()
                        .skip(1)
                        .map(
                            it ->
                                format(
                                    "%s **%.2fx**", it.getKey(), first.getValue() / it.getValue()))
                        .collect(joining("; "));
                table.append(
                    format(
                        "| %s | %s | %s, %.1f s | %s |\n",
                        run, work, first.getKey(), first.getValue(), others));
              });
    }
    return table.toString();
  }

  /** A row of seconds for each job, and each arm's geometric mean without the nightly Z-order. */
  private String jobs(String run) {
    Medians medians = Medians.read(folder, run);
    List<String> arms = medians.arms();
    StringBuilder table = new StringBuilder(row(run, arms, arm -> arm));
    table.append(row("---", arms, arm -> "---"));
    medians
        .seconds()
        .forEach(
            (job, seconds) ->
                table.append(
                    row(
                        job,
                        arms,
                        arm -> format("%.1f s", Objects.requireNonNull(seconds.get(arm))))));
    Function<String, String> mean =
        arm -> {
          List<Pair> pairs =
              medians.pairs(arms.get(0), arm).stream()
                  .filter(it -> !it.work().equals(JobsSuite.NIGHTLY))
                  .toList();
          return format("**%.2fx**", Medians.geometricMean(pairs));
        };
    return table.append(row("Speed-up without " + JobsSuite.NIGHTLY, arms, mean)).toString();
  }

  private static String row(String name, List<String> arms, Function<String, String> cell) {
    return arms.stream().map(cell).collect(joining(" | ", "| " + name + " | ", " |\n"));
  }

  /** A row for each way to compare the engines on a suite of queries. */
  private String queries(List<String> runs) {
    StringBuilder table =
        new StringBuilder(
            """
            | Run | Tuned | Against | Its total | In all | Without its slowest query | Geometric mean | Worst query |
            |---|---|---|---|---|---|---|---|
            """);
    for (String run : runs) {
      table
          .append(comparison(run, Engine.TUNED, Engine.PLAIN))
          .append(comparison(run, Engine.NATIVE, Engine.PLAIN))
          .append(comparison(run, Engine.NATIVE, Engine.COMET));
    }
    return table.toString();
  }

  private String comparison(String run, Engine arm, Engine baseline) {
    List<Pair> pairs = Medians.read(folder, run).pairs(baseline.label(), arm.label());
    if (pairs.isEmpty()) {
      return "";
    }
    Pair slowest = Collections.max(pairs, comparingDouble(Pair::baseline));
    Pair worst = Collections.min(pairs, comparingDouble(Pair::speedUp));
    return format(
        "| %s | `%s` | %s | %.0f s | %.2fx | %.2fx (%s) | %.2fx | %.2fx (%s, %+.1f s) |\n",
        run,
        arm.label(),
        baseline.label(),
        pairs.stream().mapToDouble(Pair::baseline).sum(),
        Medians.inAll(pairs),
        Medians.inAll(pairs.stream().filter(it -> !it.equals(slowest)).toList()),
        slowest.work(),
        Medians.geometricMean(pairs),
        worst.speedUp(),
        worst.work(),
        worst.arm() - worst.baseline());
  }

  /** A bar for each arm of a suite of queries, other than plain Spark. */
  private String chart(List<String> runs) {
    List<String> labels = new ArrayList<>();
    List<String> bars = new ArrayList<>();
    for (String run : runs) {
      Medians medians = Medians.read(folder, run);
      List<String> arms = medians.arms();
      for (String arm : arms.subList(1, arms.size())) {
        labels.add(format("\"%s: %s\"", run, arm));
        bars.add(format("%.2f", Medians.geometricMean(medians.pairs(arms.get(0), arm))));
      }
    }
    return format(
        """
        ```mermaid
        xychart-beta horizontal
          title "Speed-up over plain Spark, geometric mean"
          x-axis %s
          bar %s
        ```
        """,
        labels, bars);
  }

  @FormatMethod
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
