package dev.tuned.samples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.samples.bench.Suite.Case;
import dev.tuned.size.DataSize;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.SparkSession;

/** A JVM that holds one engine, and runs an arm whenever it is told to. */
final class Worker implements AutoCloseable {
  private static final String REPLY = "reply ";
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Process process;
  private final BufferedReader replies;
  private final PrintWriter requests;
  private final Path log;

  /** Starts the JVM, and waits until its session is up and the input has been generated. */
  Worker(Workspace workspace, Engine engine, DataSize memory) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.add("-Xmx" + memory.times(engine.heapShare()).megabytes() + "m");
    // The collection after a run must not shrink the heap: G1 would mark all through the next run.
    command.add("-XX:MaxHeapFreeRatio=100");
    command.addAll(List.of("-Dspark.ui.enabled=false", "-XX:+ExitOnOutOfMemoryError"));
    command.add("-Dspark.sql.warehouse.dir=" + workspace.scratch().resolve("warehouse"));
    command.addAll(List.of("-classpath", System.getProperty("java.class.path")));
    command.addAll(List.of(Worker.class.getName(), engine.name(), workspace.root().toString()));
    command.addAll(List.of(workspace.name(), Double.toString(workspace.scale())));
    log = Files.writeString(workspace.scratch().resolve(engine + ".log"), "");
    process =
        new ProcessBuilder(command)
            .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()))
            .start();
    replies = process.inputReader(UTF_8);
    requests = new PrintWriter(process.outputWriter(UTF_8), true);
    if (reply().isEmpty()) {
      throw new IOException("The " + engine + " engine did not start. See " + log);
    }
  }

  /** Runs an arm. If that fails, the JVM is gone. */
  Measurement run(int caseIndex, int armIndex) throws IOException {
    requests.println(caseIndex);
    requests.println(armIndex);
    String reply = reply();
    return reply.isEmpty()
        ? Measurement.failed("failed with exit code " + process.onExit().join().exitValue())
        : JSON.readValue(reply, Measurement.class);
  }

  private String reply() throws IOException {
    for (String line = replies.readLine(); line != null; line = replies.readLine()) {
      if (line.startsWith(REPLY)) {
        return line.substring(REPLY.length());
      }
      Files.writeString(log, line + "\n", APPEND);
    }
    return "";
  }

  @Override
  public void close() {
    requests.close();
    process.onExit().join();
  }

  public static void main(String[] arguments) throws IOException, TimeoutException {
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              thread.getThreadGroup().uncaughtException(thread, failure);
              System.exit(1);
            });
    Workspace workspace =
        new Workspace(Path.of(arguments[1]), arguments[2], Double.parseDouble(arguments[3]));
    SparkSession spark = Engine.valueOf(arguments[0]).start(workspace.suite().usesDelta());
    workspace.generateOnce(spark);
    List<Case> cases = workspace.cases();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    awaitIdle();
    System.out.println(REPLY + "ready");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      var arms = cases.get(Integer.parseInt(line)).arms();
      Measurement measurement = Meter.measure(spark, arms.get(Integer.parseInt(input.readLine())));
      System.gc(); // Lets Spark delete this run's shuffle files, and levels the heap for the next.
      awaitIdle();
      System.out.println(REPLY + JSON.writeValueAsString(measurement));
    }
    spark.stop();
    System.exit(0);
  }

  /** The JIT compiler works on after a run, and would take cores from the next arm's JVM. */
  private static void awaitIdle() {
    for (int look = 0; look < 100; look++) {
      Duration before = cpuTime();
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(60));
      if (cpuTime().minus(before).toMillis() <= 10) {
        return;
      }
    }
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
  }
}
