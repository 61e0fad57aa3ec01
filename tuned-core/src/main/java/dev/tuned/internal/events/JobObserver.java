package dev.tuned.internal.events;

import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Spark's listener events in plain Java. Jobs and stages are only those of the observed threads;
 * the other events are of the whole context.
 */
public interface JobObserver {
  /** The query of a job that belongs to none. */
  long NO_QUERY = -1;

  /** A SQL execution began. Jobs and executions that plan it may have come before. */
  void queryStarted(Query query);

  /** A SQL execution ended. */
  void queryEnded(long query, long time, @Nullable Failure failure, Outliner outliner);

  /** A SQL execution wrote files. */
  void filesWritten(long query, Written written);

  /** A job began. */
  void jobStarted(Job job);

  /** A job ended. */
  void jobEnded(int job, long time, @Nullable Failure failure);

  /** A stage began. */
  void stageStarted(StageStart stage);

  /** A stage that is about to end has counted the rows of a Delta MERGE. */
  void rowsMerged(Attempt attempt, Merged merged);

  /** A stage ended, having updated these metrics. */
  void stageEnded(Attempt attempt, long time, boolean failed, Set<Long> metrics);

  /** A task ended. */
  void taskEnded(Attempt attempt, Task task);

  /** A cached partition was stored or moved; with no bytes, dropped. */
  void blockChanged(int rdd, int partition, long memoryBytes, long diskBytes);

  /** An RDD was unpersisted. */
  void cacheReleased(int rdd);

  /** An executor reported how much of its heap is in use. */
  void heapSeen(String executor, long bytes);

  /** Reads a finished query's plan, given the stages that updated each metric. */
  interface Outliner {
    /** Returns the outline. */
    QueryOutline outline(Function<Long, Set<Integer>> stagesOfMetric);
  }

  /** The files of one write, and the partition folders that they went to. */
  record Written(long files, long bytes, long folders) {
    /** No write. */
    public static final Written NOTHING = new Written(0, 0, 0);
  }

  /** The rows that a MERGE took from its source, changed in its target, and copied unchanged. */
  record Merged(long source, long changed, long copied) {
    /** No MERGE. */
    public static final Merged NOTHING = new Merged(0, 0, 0);

    /** Each stage reports the counts so far, of those that it added to. */
    public Merged max(Merged other) {
      return new Merged(
          Math.max(source, other.source),
          Math.max(changed, other.changed),
          Math.max(copied, other.copied));
    }
  }

  /**
   * A SQL execution.
   *
   * @param root the outermost execution that it runs within, or itself
   * @param description free text
   * @param callSite a stack trace, a frame on each line
   * @param target the table or folder that it writes, or nothing
   */
  record Query(long id, long root, long time, String description, String callSite, String target) {}

  /** A job. A broadcast job collects one side of a join. */
  record Job(
      int id,
      long time,
      long query,
      long root,
      String description,
      String callSite,
      List<Integer> stages,
      QuerySettings settings,
      boolean streaming,
      boolean broadcast) {}

  /** One try at a stage. */
  record Attempt(int stage, int number) {}

  /**
   * A stage as it starts.
   *
   * @param rdds its last RDD, and then those that feed it without a shuffle
   */
  record StageStart(Attempt attempt, long time, int tasks, List<Rdd> rdds) {}

  /**
   * An RDD.
   *
   * @param name may be the text of a plan, literals included
   * @param operation the call that made it, such as {@code groupByKey}
   * @param callSite such as {@code map at Orders.java:12}
   */
  record Rdd(
      int id,
      String name,
      String operation,
      String callSite,
      int partitions,
      Storage storage,
      List<Integer> parents) {}

  /** Where an RDD asks to be kept. */
  enum Storage {
    NONE,
    MEMORY,
    DISK
  }

  /** How a task, a job or a query ended. */
  enum Outcome {
    SUCCEEDED,
    KILLED,
    FAILED,
    OUT_OF_HEAP,
    /** The cluster killed its executor for using more than the heap and its overhead. */
    OUT_OF_OVERHEAD,
    OUT_OF_DISK,
    EXECUTOR_LOST,
    FETCH_FAILED,
    RESULT_TOO_LARGE,
    BROADCAST_TOO_LARGE
  }

  /**
   * A finished task.
   *
   * @param rows the most rows that it read, wrote or passed through any one operator
   * @param peakMemory the most that its sorts, joins and aggregations held at once
   * @param spilledMemory the size in memory of what it spilled
   */
  record Task(
      String executor,
      Outcome outcome,
      long millis,
      long gcMillis,
      long rows,
      Traffic traffic,
      long peakMemory,
      long spilledMemory) {
    /** Returns the memory in which it would not have spilled. */
    public long neededMemory() {
      return peakMemory + spilledMemory;
    }
  }

  /** The bytes that tasks moved. The result is what they sent to the driver. */
  record Traffic(
      long input, long output, long shuffleRead, long shuffleWritten, long spilled, long result) {
    /** No bytes. */
    public static final Traffic NONE = new Traffic(0, 0, 0, 0, 0, 0);

    /** Returns the sum of the two. */
    public Traffic plus(Traffic other) {
      return new Traffic(
          input + other.input,
          output + other.output,
          shuffleRead + other.shuffleRead,
          shuffleWritten + other.shuffleWritten,
          spilled + other.spilled,
          result + other.result);
    }

    /** Returns the bytes read from sources, caches and shuffles. */
    public long read() {
      return input + shuffleRead;
    }
  }
}
