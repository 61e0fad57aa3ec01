package dev.tuned.internal.diagnose.report;

import com.google.common.collect.EvictingQueue;
import dev.tuned.decision.Decision;
import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.record.DriverHeap;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Recorder;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobFeed;
import dev.tuned.internal.runtime.Decisions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.apache.spark.SparkContext;

/** Records the work of a running context, and Tuned's decisions about it. */
public final class Recording {
  private static final int MOST_DECISIONS = 200;

  private final SparkContext context;
  private final long openedAt = System.currentTimeMillis();
  private final Recorder recorder;
  private final JobFeed feed;
  private final Decisions.Subscription subscription;
  private final Queue<DecisionSummary> decisions = EvictingQueue.create(MOST_DECISIONS);
  private volatile ClusterState cluster;

  private Recording(SparkContext context, boolean wholeApplication) {
    this.context = context;
    cluster = ClusterState.of(context);
    DriverHeap heap = new DriverHeap(() -> ClusterState.localStorageBytes(context));
    recorder = Recorder.live(openedAt, wholeApplication, cluster, heap);
    feed =
        wholeApplication
            ? JobFeed.ofApplication(context, recorder)
            : JobFeed.ofThisThread(context, recorder);
    subscription = Decisions.listen(this::decided);
  }

  /** Records the calling thread, and the threads that it starts from now on. */
  public static Recording ofThisThread(SparkContext context) {
    return new Recording(context, false);
  }

  static Recording ofApplication(SparkContext context) {
    return new Recording(context, true);
  }

  private void decided(Decision decision) {
    if (feed.observesThisThread()) {
      DecisionSummary summary =
          new DecisionSummary(
              decision.helper(), decision.choice(), decision.reason(), CodeLines.ofCaller());
      synchronized (decisions) {
        decisions.add(summary);
      }
      feed.afterEvents((query, root) -> recorder.decided(query, root, summary));
    }
  }

  /** Notes the cluster's resources if they have grown. A stopped context no longer tells them. */
  void notePeakResources() {
    ClusterState now = ClusterState.of(context);
    if (now.slots() >= cluster.slots()) {
      cluster = now;
    }
  }

  /** Returns the report so far, once Spark's events have arrived. */
  public Report report() {
    long now = System.currentTimeMillis();
    List<String> gaps = new ArrayList<>(feed.catchUp());
    if (!context.isStopped()) {
      cluster = ClusterState.of(context);
    }
    Facts facts = recorder.facts(cluster, now);
    gaps.addAll(recorder.gaps());
    ApplicationSummary application =
        new ApplicationSummary(
            context.appName(),
            context.applicationId()
                + Scala.optional(context.applicationAttemptId())
                    .map(attempt -> "_" + attempt)
                    .orElse(""),
            context.version(),
            Instant.ofEpochMilli(openedAt),
            facts.totals().time().multipliedBy(cluster.slots()));
    return Reports.of(facts, application, decisions(), gaps);
  }

  private List<DecisionSummary> decisions() {
    synchronized (decisions) {
      return List.copyOf(decisions);
    }
  }

  /** Stops recording. */
  public void close() {
    subscription.close();
    feed.close();
  }

  /** Stops hearing of decisions. A context that is stopping removes its listeners itself. */
  void unsubscribe() {
    subscription.close();
  }
}
