package dev.tuned.internal.reuse.copy;

import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import scala.Option;

/** The actions and writes that Spark SQL is running, and word of their ends. */
public final class SqlExecutions {
  private static final long PATIENCE_MILLIS = 500;

  private final SparkContext context;
  private final SparkListener listener;

  /**
   * An action or a write.
   *
   * @param root the outermost execution around it, such as a write that runs a query of its own
   */
  public record ExecutionId(long id, long root) {
    /** Returns the execution that this thread is in. */
    public static Optional<ExecutionId> current(SparkContext context) {
      String id = context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
      String root = context.getLocalProperty(SQLExecution.EXECUTION_ROOT_ID_KEY());
      return Optional.ofNullable(id)
          .map(
              own ->
                  new ExecutionId(Long.parseLong(own), Long.parseLong(root == null ? own : root)));
    }

    /** Returns whether it has yet to end. */
    public boolean isRunning() {
      return SQLExecution.getQueryExecution(id) != null;
    }
  }

  /** An execution that has ended. */
  public static final class Ended {
    private final ExecutionId id;
    private final Optional<QueryExecution> succeeded;

    private final boolean deferred;

    private Ended(ExecutionId id, Optional<QueryExecution> succeeded, boolean deferred) {
      this.id = id;
      this.deferred = deferred;
      this.succeeded = succeeded;
    }

    /** Returns which execution it was. */
    public ExecutionId id() {
      return id;
    }

    /** Returns whether it only built an RDD, whose rows are yet to be read. */
    public boolean isDeferred() {
      return deferred;
    }

    /** Returns its query, unless it failed. */
    public Optional<PlannedQuery> query() {
      return succeeded.map(PlannedQuery::of);
    }
  }

  /** Starts to report each end on the thread that all listeners share, so it must not wait. */
  public SqlExecutions(SparkContext context, Consumer<Ended> onEnd) {
    this.context = context;
    this.listener = new Listener(onEnd);
    context.addSparkListener(listener);
  }

  /** Waits, for a short time at most, until the ends so far have been reported. */
  public void catchUp() {
    try {
      context.listenerBus().waitUntilEmpty(PATIENCE_MILLIS);
    } catch (TimeoutException busy) {
      // The rest are reported later, which delays a decision and harms no result.
    }
  }

  /** Stops reporting. */
  public void close() {
    context.removeSparkListener(listener);
  }

  private static final class Listener extends SparkListener {
    private final Consumer<Ended> onEnd;
    private final Map<Long, Long> roots = new HashMap<>();

    Listener(Consumer<Ended> onEnd) {
      this.onEnd = onEnd;
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
      if (event instanceof SparkListenerSQLExecutionStart start) {
        Scala.optional(start.rootExecutionId())
            .ifPresent(root -> roots.put(start.executionId(), (Long) root));
      } else if (event instanceof SparkListenerSQLExecutionEnd end) {
        long root = Optional.ofNullable(roots.remove(end.executionId())).orElse(end.executionId());
        Optional<QueryExecution> succeeded =
            Optional.ofNullable(end.qe()).filter(query -> end.executionFailure().isEmpty());
        boolean deferred = Option.apply("rdd").equals(end.executionName());
        onEnd.accept(new Ended(new ExecutionId(end.executionId(), root), succeeded, deferred));
      }
    }
  }
}
