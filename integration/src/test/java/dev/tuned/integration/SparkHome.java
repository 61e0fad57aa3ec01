package dev.tuned.integration;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Joiner;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** A Spark installation made of this test's Maven artifacts, and the processes started from it. */
final class SparkHome implements AutoCloseable {
  static final String LOOPBACK = "127.0.0.1";
  static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
  static final String HADOOP_CONF_DIR = "HADOOP_CONF_DIR";
  static final String PLUGIN = "spark.plugins=dev.tuned.TunedPlugin";
  private static final Pattern TUNED = Pattern.compile("(tuned-\\w+|samples)-[\\d.]+jar");
  private static final Pattern CLIENT = Pattern.compile("spark-connect-(client|common|shims).*");
  private static final Pattern HADOOP_DAEMONS =
      Pattern.compile(
          "(hadoop-client-minicluster|jaxb-api|javax.activation-api|bc\\w+-jdk18on)-.*");
  private static final Pattern ENGINE =
      Pattern.compile("(spark-(core|sql|sql-api|catalyst)_|comet-|delta-).*");
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private final Path home;
  private final Path jobs;
  private final Map<String, String> environment = new HashMap<>();
  private final List<Process> started = new ArrayList<>();

  SparkHome(Path home) throws IOException {
    this.home = home;
    Files.createDirectories(home.resolve("jars"));
    List<Pattern> others = List.of(TUNED, CLIENT, HADOOP_DAEMONS);
    for (Path jar : jars(name -> others.stream().noneMatch(it -> it.matcher(name).matches()))) {
      install(jar);
    }
    jobs = home.resolve("jobs.jar");
    int status =
        ToolProvider.findFirst("jar")
            .orElseThrow()
            .run(System.out, System.err, "cf", jobs.toString(), "-C", "classes", ".");
    assertThat(status).isZero();
    environment.put("SPARK_HOME", home.toString());
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put("SPARK_LOCAL_HOSTNAME", LOOPBACK);
    environment.put("SPARK_LOCAL_DIRS", home.resolve("local").toString());
    environment.put(
        "SPARK_SCALA_VERSION",
        jars(name -> name.startsWith("spark-core_2.12")).isEmpty() ? "2.13" : "2.12");
  }

  private static List<Path> jars(Predicate<String> named) {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
        .map(Path::of)
        .filter(
            path -> path.toString().endsWith(".jar") && named.test(path.getFileName().toString()))
        .distinct()
        .toList();
  }

  static int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  Path path() {
    return home;
  }

  /** Adds a jar to Spark's own. */
  void install(Path jar) throws IOException {
    Files.createSymbolicLink(home.resolve("jars").resolve(jar.getFileName()), jar.toAbsolutePath());
  }

  /** Sets a variable for the processes that start from now on. */
  void export(String name, Object value) {
    environment.put(name, value.toString());
  }

  /** Hadoop's settings are on it if the environment names them, as under Spark's scripts. */
  private String classPath() {
    return Joiner.on(File.pathSeparator)
        .skipNulls()
        .join(environment.get(HADOOP_CONF_DIR), home + "/jars/*");
  }

  /** Returns the class path of Hadoop's daemons. */
  String hadoopClassPath() {
    Joiner joiner = Joiner.on(File.pathSeparator);
    return joiner.join(joiner.join(jars(HADOOP_DAEMONS.asMatchPredicate())), classPath());
  }

  /** Starts a daemon of an installation of Spark, and waits until it has logged the text. */
  void daemon(Path installation, String awaited, String... command)
      throws IOException, InterruptedException {
    daemon(installation + "/jars/*", awaited, command);
  }

  void daemon(String classPath, String awaited, String... command)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile(home, "daemon", ".log");
    Process process = start(log, java(classPath, List.of(command)));
    Instant deadline = Instant.now().plus(PATIENCE);
    while (!Files.readString(log).contains(awaited)) {
      assertThat(process.waitFor(200, TimeUnit.MILLISECONDS) || Instant.now().isAfter(deadline))
          .as(Files.readString(log))
          .isFalse();
    }
  }

  /** Runs the class behind {@code spark-submit}, with Tuned's jars shipped as a user's would be. */
  Outcome submit(String master, String job, List<String> settings, Object... arguments)
      throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(
            List.of("org.apache.spark.deploy.SparkSubmit", "--master", master, "--class", job));
    command.addAll(List.of("--jars", Joiner.on(',').join(jars(TUNED.asMatchPredicate()))));
    Stream.concat(Stream.of("spark.executor.extraJavaOptions=" + QUICK_START), settings.stream())
        .forEach(setting -> command.addAll(List.of("--conf", setting)));
    command.add(jobs.toString());
    return run(java(classPath(), command), arguments);
  }

  /** Runs a Java program to its end. */
  Outcome runJava(String classPath, String... command) throws IOException, InterruptedException {
    return run(java(classPath, List.of(command)), new Object[0]);
  }

  /** Runs a program that has Spark Connect's client and Tuned, but not Spark's engine. */
  Outcome runClient(String server, Class<?> main, Object... arguments)
      throws IOException, InterruptedException {
    environment.put("SPARK_REMOTE", server);
    String classPath = Joiner.on(File.pathSeparator).join(jars(ENGINE.asMatchPredicate().negate()));
    return run(java(jobs + File.pathSeparator + classPath, List.of(main.getName())), arguments);
  }

  /** Runs a script in the {@code bin} of a distribution, with Tuned's plugin and core jar alone. */
  Outcome runWithPlugin(Path distribution, String script, Object... arguments)
      throws IOException, InterruptedException {
    environment.put("SPARK_HOME", distribution.toString());
    String core = jars(name -> name.startsWith("tuned-core")).get(0).toString();
    List<String> command = new ArrayList<>(List.of("bash", distribution + "/bin/" + script));
    command.addAll(List.of("--master", "local[2]", "--driver-java-options", QUICK_START));
    command.addAll(List.of("--conf", "spark.ui.enabled=false"));
    command.addAll(List.of("--jars", core, "--conf", PLUGIN));
    return run(command, arguments);
  }

  private Outcome run(List<String> command, Object[] arguments)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile(home, "job", ".log");
    Process process =
        start(
            log,
            Stream.concat(command.stream(), Stream.of(arguments).map(Object::toString)).toList());
    assertThat(process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS))
        .as("It hangs: see %s", log)
        .isTrue();
    return new Outcome(process.exitValue(), Files.readAllLines(log));
  }

  private static List<String> java(String classPath, List<String> main) {
    List<String> command =
        new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of("-Dspark.ui.enabled=false", "-Dspark.master.rest.enabled=false"));
    command.addAll(List.of("-classpath", classPath));
    command.addAll(main);
    return command;
  }

  private Process start(Path log, List<String> command) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(home.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().putAll(environment);
    Process process = builder.start();
    started.add(process);
    return process;
  }

  @Override
  public void close() throws IOException {
    for (Process process : started) {
      List<ProcessHandle> executors = process.descendants().toList();
      process.destroyForcibly().onExit().join();
      executors.forEach(ProcessHandle::destroyForcibly);
    }
    FileUtils.deleteDirectory(home.resolve("jars").toFile()); // JUnit would warn of each link.
  }
}
