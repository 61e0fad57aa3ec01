package dev.tuned.samples.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.JsonProtocol;

/** Makes long event logs out of the events of real queries, by running them again on paper. */
final class LongEventLog {
  private static final String HEADER =
      """
      {"Event":"SparkListenerApplicationStart","App Name":"long","App ID":"long","Timestamp":%1$d,"User":"bench"}
      {"Event":"SparkListenerExecutorAdded","Timestamp":%1$d,"Executor ID":"driver","Executor Info":{"Host":"h","Total Cores":2,"Log Urls":{}}}
      """;
  private static final Pattern ID_OR_TIME =
      Pattern.compile(
          "(\"(?:ID|Job ID|Stage ID|RDD ID|accumulatorId|executionId|rootExecutionId"
              + "|spark\\.sql\\.execution(?:\\.root)?\\.id"
              + "|(time|(?:Submission|Completion|Launch|Finish) Time))\":\"?)(\\d+)");
  private static final long IDS_PER_ROUND = 100_000;

  private final Queue<String> events = new ConcurrentLinkedQueue<>();
  private final long start = System.currentTimeMillis();
  private final long millis;

  /** Runs the queries once, and keeps the events that Spark would log. */
  LongEventLog(SparkSession spark, Runnable queries) {
    SparkFirehoseListener listener =
        new SparkFirehoseListener() {
          @Override
          public void onEvent(SparkListenerEvent event) {
            if (event.logEvent()
                && !(event instanceof SparkListenerBlockUpdated)
                && !(event instanceof SparkListenerExecutorMetricsUpdate)) {
              events.add(JsonProtocol.sparkEventToJsonString(event));
            }
          }
        };
    spark.sparkContext().addSparkListener(listener);
    queries.run();
    try {
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new IllegalStateException(e);
    }
    spark.sparkContext().removeSparkListener(listener);
    millis = System.currentTimeMillis() - start;
  }

  /**
   * Writes the events as often as it takes to pass the size, each round with later ids and times.
   */
  void write(Path file, long bytes) {
    try (Writer log = Files.newBufferedWriter(file)) {
      log.write(HEADER.formatted(start));
      for (long round = 0, written = 0; written < bytes; round++) {
        for (String event : events) {
          String line = inRound(event, round);
          log.append(line).append('\n');
          written += line.length();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String inRound(String event, long round) {
    return ID_OR_TIME
        .matcher(event)
        .replaceAll(
            field ->
                field.group(1)
                    + (Long.parseLong(field.group(3))
                        + round * (field.group(2) == null ? IDS_PER_ROUND : millis)));
  }
}
