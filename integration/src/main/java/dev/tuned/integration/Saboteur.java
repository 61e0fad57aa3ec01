package dev.tuned.integration;

import java.io.File;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Halts one executor in the middle of a write: after one of its tasks, as the next one starts. */
public final class Saboteur implements SparkPlugin {
  private static final String MARKER = "saboteur.marker";

  /** Spark creates it by name. */
  public Saboteur() {}

  /** Runs the write under threat. The executor that dies creates the marker. */
  static void during(SparkSession spark, Path marker, Runnable write) {
    spark.sparkContext().setLocalProperty(MARKER, marker.toString());
    write.run();
    spark.sparkContext().setLocalProperty(MARKER, null);
  }

  @Override
  public @Nullable DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    Set<Integer> writingStages = ConcurrentHashMap.newKeySet();
    return new ExecutorPlugin() {
      @Override
      public void onTaskStart() {
        TaskContext task = TaskContext.get();
        String marker = task.getLocalProperty(MARKER);
        if (marker != null && writingStages.contains(task.stageId()) && new File(marker).mkdir()) {
          Runtime.getRuntime().halt(137);
        }
        task.addTaskCompletionListener(
            (TaskCompletionListener)
                done -> {
                  if (done.taskMetrics().outputMetrics().recordsWritten() > 0) {
                    writingStages.add(done.stageId());
                  }
                });
      }
    };
  }
}
