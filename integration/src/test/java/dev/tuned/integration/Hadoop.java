package dev.tuned.integration;

import static dev.tuned.integration.SparkHome.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/** HDFS and YARN with one node. Each daemon is a process of its own, and listens on loopback. */
final class Hadoop {
  private static final String NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode";

  /** Clients must know these ports. */
  private static final List<String> FIXED_ADDRESSES =
      List.of(
          "dfs.namenode.rpc-address",
          "yarn.resourcemanager.address",
          "yarn.resourcemanager.scheduler.address",
          "yarn.resourcemanager.resource-tracker.address");

  private static final List<String> OTHER_ADDRESSES =
      List.of(
          "dfs.namenode.http-address",
          "dfs.datanode.address",
          "dfs.datanode.http.address",
          "dfs.datanode.ipc.address",
          "yarn.resourcemanager.admin.address",
          "yarn.resourcemanager.webapp.address",
          "yarn.nodemanager.address",
          "yarn.nodemanager.localizer.address",
          "yarn.nodemanager.webapp.address");

  private final Configuration settings = new Configuration(false);
  private final Path folder;

  /** Starts the daemons, which end when Spark's installation is closed. */
  Hadoop(SparkHome spark, Path folder) throws IOException, InterruptedException {
    this.folder = folder;
    Path conf = Files.createDirectories(folder.resolve("conf"));
    configure();
    for (String file : List.of("core", "hdfs", "yarn")) {
      try (OutputStream xml = Files.newOutputStream(conf.resolve(file + "-site.xml"))) {
        settings.writeXml(xml);
      }
    }
    Files.writeString(
        conf.resolve("log4j2.properties"),
        """
        rootLogger = info, console
        appender.console.type = Console
        appender.console.name = console
        appender.console.layout.type = PatternLayout
        appender.console.layout.pattern = %d %p %c{1}: %m%n
        """);
    spark.export(SparkHome.HADOOP_CONF_DIR, conf);

    String classPath = spark.hadoopClassPath();
    Outcome format = spark.runJava(classPath, NAME_NODE, "-format");
    assertThat(format.exitCode()).as(format::end).isZero();
    spark.daemon(classPath, "NameNode RPC up at", NAME_NODE);
    spark.daemon(
        classPath,
        "Successfully sent block report",
        "org.apache.hadoop.hdfs.server.datanode.DataNode");
    spark.daemon(
        classPath,
        "Transitioned to active state",
        "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager");
    spark.daemon(
        classPath,
        "Registered with ResourceManager",
        "org.apache.hadoop.yarn.server.nodemanager.NodeManager");
  }

  private void configure() throws IOException {
    for (String address : FIXED_ADDRESSES) {
      settings.set(address, LOOPBACK + ":" + SparkHome.freePort());
    }
    OTHER_ADDRESSES.forEach(address -> settings.set(address, LOOPBACK + ":0"));
    Stream.of("dfs.datanode", "yarn.resourcemanager", "yarn.nodemanager")
        .forEach(daemon -> settings.set(daemon + ".hostname", LOOPBACK));
    settings.set("fs.defaultFS", "hdfs://" + settings.get("dfs.namenode.rpc-address"));
    settings.set("hadoop.tmp.dir", folder.resolve("data").toString());
    settings.set("hadoop.http.authentication.signature.secret.file", folder + "/no-secret");
    settings.setInt("dfs.replication", 1);
    settings.set("yarn.nodemanager.log-dirs", folder.resolve("logs").toString());
    settings.setInt("yarn.nodemanager.resource.memory-mb", 8192);
    settings.setFloat("yarn.scheduler.capacity.maximum-am-resource-percent", 1);
    settings.set("yarn.scheduler.capacity.root.queues", "default");
    settings.setInt("yarn.scheduler.capacity.root.default.capacity", 100);
    settings.setInt("yarn.resourcemanager.am.max-attempts", 1);
    // The state of the machine must not end a container.
    Stream.of("pmem-check-enabled", "vmem-check-enabled", "disk-health-checker.enable")
        .forEach(check -> settings.setBoolean("yarn.nodemanager." + check, false));
    settings.setInt(
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", 100);
    // These loggers need Log4j 1, which Spark does not have.
    Stream.of("namenode", "datanode")
        .forEach(daemon -> settings.setInt("dfs." + daemon + ".metrics.logger.period.seconds", 0));
  }

  FileSystem hdfs() throws IOException {
    return FileSystem.newInstance(settings);
  }

  /** Returns the outcome of a submission, with what its driver printed in the first container. */
  Outcome ofDriver(Outcome submission) throws IOException {
    List<String> log = new ArrayList<>(submission.log());
    try (Stream<Path> files = Files.walk(folder.resolve("logs"))) {
      for (Path file : files.filter(it -> it.toString().matches(".*_000001/std...")).toList()) {
        log.addAll(Files.readAllLines(file));
      }
    }
    return new Outcome(submission.exitCode(), log);
  }
}
