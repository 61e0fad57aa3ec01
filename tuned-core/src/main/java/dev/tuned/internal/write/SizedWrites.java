package dev.tuned.internal.write;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.internal.write.sink.DeltaSink;
import dev.tuned.internal.write.sink.FileSink;
import dev.tuned.internal.write.sink.Sink;
import dev.tuned.partition.Action;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Lays out the rows of a write, so that it gives few files.
 *
 * <pre>
 * Insert into t, by day      Insert into t, by day
 * +- query             =>    +- RebalancePartitions day, to the size of a file
 *                               +- query
 * </pre>
 *
 * <p>It sees the command as the user wrote it, before the optimizer, because Delta plans the query
 * of a write anew from that. It changes only where the rows lie: the command and its mode stay as
 * they are. Streams' sinks and Delta's MERGE, OPTIMIZE and checkpoints write through no command.
 */
final class SizedWrites extends TunedRule<LogicalPlan> {
  SizedWrites(SparkSession spark) {
    super(spark, RuleName.SIZED_WRITE);
  }

  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    Optional<WriteRequest> request = WriteRequest.current();
    if (!(plan instanceof Command) || (request.isEmpty() && !Switches.appliesToEveryQuery(spark))) {
      return plan;
    }
    Optional<Sink> sink = FileSink.of(plan).or(() -> DeltaSink.of(spark, plan));
    if (sink.isEmpty()) {
      return plan;
    }
    Write write = new Write(spark, sink.get(), request.map(WriteRequest::options), isForced());
    Arranged arranged = new Arranger(write).arrange();
    Step step = arranged.step();
    if (request.isEmpty() && step.action() == Action.LEAVE) {
      return plan;
    }
    // An overwrite deletes the old files before its first job would notice an interrupt.
    Guard.checkInterrupt();
    LogicalPlan command = sink.get().with(Plans.analyzed(arranged.rows()), arranged.options());
    request.ifPresentOrElse(
        it -> it.answer(step), () -> announce(step.asWritePlan().choice(), step.reason()));
    return command;
  }

  /** Throws what the rule has refused, which its own guard would take for a failure. */
  static final class Refusals extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      if (plan instanceof Command) {
        WriteRequest.current().ifPresent(WriteRequest::throwIfRefused);
      }
      return plan;
    }
  }
}
