package dev.tuned.delta.report;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tuned.Tuned;
import dev.tuned.delta.DeltaSpark;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.util.JsonProtocol;

/**
 * The live report of a job, and that of its event log. In the log a task's time follows from its
 * rows, so findings that turn on time are the same on any machine.
 */
record LoggedRun(Report live, Report logged) {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String HEADER =
      """
      {"Event":"SparkListenerExecutorAdded","Timestamp":1,"Executor ID":"driver","Executor Info":{"Host":"h","Total Cores":2,"Log Urls":{}}}
      {"Event":"SparkListenerApplicationStart","App Name":"lake","Timestamp":1,"User":"u"}
      """;

  static LoggedRun of(Path folder, Runnable job) throws IOException {
    List<String> events = new CopyOnWriteArrayList<>();
    SparkFirehoseListener logger =
        new SparkFirehoseListener() {
          @Override
          public void onEvent(SparkListenerEvent event) {
            if (event.logEvent() && !(event instanceof SparkListenerBlockUpdated)) {
              events.add(JsonProtocol.sparkEventToJsonString(event));
            }
          }
        };
    // On the scope's own queue, it has every event by the time that the report is made.
    DeltaSpark.SESSION.sparkContext().listenerBus().addToQueue(logger, "tuned");
    Diagnosis diagnosis = Tuned.diagnose(DeltaSpark.SESSION);
    try (diagnosis) {
      job.run();
    } finally {
      DeltaSpark.SESSION.sparkContext().removeSparkListener(logger);
    }
    StringBuilder log = new StringBuilder(HEADER);
    for (String event : events) {
      log.append(timed(JSON.readTree(event))).append('\n');
    }
    Path file = Files.writeString(folder.resolve("events"), log);
    return new LoggedRun(diagnosis.report(), Tuned.diagnoseEventLog(file.toString()));
  }

  private static JsonNode timed(JsonNode event) {
    if (event.path("Task Metrics") instanceof ObjectNode task) {
      long rows =
          task.at("/Shuffle Read Metrics/Total Records Read").asLong()
              + task.at("/Input Metrics/Records Read").asLong();
      task.put("Executor Run Time", 10 + rows / 100).put("JVM GC Time", 0);
    }
    if (event.path("Stage Info") instanceof ObjectNode stage && stage.has("Completion Time")) {
      stage.put("Completion Time", stage.path("Submission Time").asLong() + 100);
    }
    return event;
  }
}
