package dev.tuned.samples.bench;

import static java.util.stream.Collectors.toCollection;

import dev.tuned.samples.bench.Suite.Arm;
import dev.tuned.samples.bench.Suite.Case;
import dev.tuned.size.DataSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Runs the arms of a benchmark in turn, checks that they agree, and prints the medians. It exits
 * with 1 if an arm fails or gives another answer.
 *
 * <p>An arm gains from those that ran before it in the same JVM, which have compiled its code. So a
 * first round is not counted, and each round starts with another arm.
 */
@Command(name = "Bench", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class Bench implements Callable<Integer> {
  @Parameters(description = "The benchmark's name.")
  private String name = "";

  @Option(names = "--scale", description = "Size of the input, relative to the usual.")
  private double scale = 1;

  @Option(names = "--rounds", description = "Counted runs of each arm.")
  private int rounds = 3;

  @Option(
      names = "--warm-up",
      description = "Runs of each arm before those, which are not counted.")
  private int warmUpRounds = 1;

  @Option(names = "--memory", description = "Heap and off-heap memory of each arm together.")
  private String memory = "4g";

  @Option(names = "--cases", description = "Only cases whose names contain this pattern.")
  private Pattern casePattern = Pattern.compile("");

  @Option(names = "--arms", description = "Only arms whose names contain this pattern.")
  private Pattern armPattern = Pattern.compile("");

  @Option(names = "--folder", description = "Where input and output go.")
  private Path folder = Path.of("target", "bench");

  private final Map<Engine, Worker> workers = new EnumMap<>(Engine.class);

  private Bench() {}

  /** Runs the benchmark that the arguments name. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Bench()).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    if (rounds < 1 || warmUpRounds < 0) {
      throw new IllegalArgumentException(
          "--rounds is %d and --warm-up is %d. Give at least 1 and 0."
              .formatted(rounds, warmUpRounds));
    }
    Workspace workspace = new Workspace(folder.toAbsolutePath(), name, scale);
    List<Case> cases = workspace.cases();
    FileUtils.deleteDirectory(workspace.scratch().toFile());
    Files.createDirectories(workspace.scratch());
    if (!workspace.isGenerated()) {
      new Worker(workspace, Engine.PLAIN, DataSize.parse(memory)).close();
    }
    Results results = new Results();
    try {
      for (int round = -warmUpRounds; round < rounds; round++) {
        for (int index = 0; index < cases.size(); index++) {
          if (casePattern.matcher(cases.get(index).name()).find()) {
            runArms(workspace, cases.get(index), index, round, results);
          }
        }
      }
    } finally {
      workers.values().forEach(Worker::close);
    }
    System.out.println(results.toMarkdown());
    if (!results.isSound()) {
      return 1;
    }
    results.medians().write(folder, name + "-" + scale);
    return 0;
  }

  private void runArms(Workspace workspace, Case work, int caseIndex, int round, Results results)
      throws IOException {
    List<Arm> arms =
        work.arms().stream()
            .filter(arm -> armPattern.matcher(arm.name()).find())
            .collect(toCollection(ArrayList::new));
    arms.forEach(arm -> results.expect(work.name(), arm.name()));
    Collections.rotate(arms, -round);
    for (Arm arm : arms) {
      if (!results.hasFailed(work.name(), arm.name())) {
        Measurement measurement =
            worker(workspace, arm.engine().jvm()).run(caseIndex, work.arms().indexOf(arm));
        if (!measurement.finished()) {
          workers.remove(arm.engine().jvm());
        }
        System.err.printf("%s, %s: %.2f s%n", work.name(), arm.name(), measurement.seconds());
        if (round >= 0 || !measurement.finished()) {
          results.add(work.name(), arm.name(), measurement);
        }
      }
    }
  }

  private Worker worker(Workspace workspace, Engine engine) throws IOException {
    Worker worker = workers.get(engine);
    if (worker == null) {
      worker = new Worker(workspace, engine, DataSize.parse(memory));
      workers.put(engine, worker);
    }
    return worker;
  }
}
