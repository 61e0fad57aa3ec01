package dev.tuned.delta.internal.state;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.PackedRows;
import dev.tuned.internal.runtime.Jobs;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.types.StructType;

/**
 * Lets Delta pick a scan's files on the driver, where the table's list of files is small.
 *
 * <pre>
 * Filter (stats.minValues.id &lt;= 7)   becomes   Filter (stats.minValues.id &lt;= 7)
 * +- Delta Table State                         +- LocalRelation
 * </pre>
 *
 * <p>Delta keeps each version's list in an RDD, and runs a job over it for every scan of every
 * query. The list never changes, so it is fetched once. Spark's optimizer then computes Delta's own
 * filters over the local rows, with no job.
 */
public final class LocalState extends LogRule {
  private static final String STATE = "Delta Table State";
  private static final String STATE_WITH_STATISTICS = STATE + " with Stats";

  /** Some thousands of files. Past that, one thread would be slower than the job. */
  private static final long MAX_BYTES = Math.min(4 << 20, Runtime.getRuntime().maxMemory() / 256);

  private static final Set<String> COMPUTED_LOCALLY =
      Set.of("Filter", "Project", "GlobalLimit", "LocalLimit");

  /** Each state's rows, or nothing if it is too large, until Delta drops it or memory is short. */
  private static final Map<RDD<?>, SoftReference<Optional<List<InternalRow>>>> FETCHED =
      Collections.synchronizedMap(new WeakHashMap<>());

  public LocalState(SparkSession spark) {
    super(spark);
  }

  @Override
  LogicalPlan rewrite(LogicalPlan plan) {
    LogicalPlan source = plan;
    while (COMPUTED_LOCALLY.contains(source.nodeName())) {
      source = Plans.children(source).get(0);
    }
    if (!(source instanceof LogicalRDD state)
        || state.equals(plan)
        || !isNamed(state, STATE)
        || parsesStatistics(plan, state)) {
      return plan;
    }
    return rowsOf(state)
        .map(
            rows ->
                new CaseClass<>(LocalRelation.class)
                    .create(Scala.seq(Plans.output(state)), Scala.seq(rows), false))
        .map(local -> Plans.rewrite(plan, node -> node instanceof LogicalRDD ? local : node))
        .orElse(plan);
  }

  private static boolean isNamed(LogicalRDD state, String prefix) {
    return String.valueOf(state.rdd().name()).startsWith(prefix);
  }

  /**
   * Delta keeps this query's result as a second RDD, and it is that one which is worth fetching.
   */
  private static boolean parsesStatistics(LogicalPlan plan, LogicalRDD state) {
    return !isNamed(state, STATE_WITH_STATISTICS)
        && Plans.output(plan).stream()
            .anyMatch(it -> it.name().equals("stats") && it.dataType() instanceof StructType);
  }

  private Optional<List<InternalRow>> rowsOf(LogicalRDD state) {
    return Optional.ofNullable(FETCHED.get(state.rdd()))
        .map(SoftReference::get)
        .or(() -> Jobs.measure(spark, "fetching a Delta table's list of files", () -> fetch(state)))
        .flatMap(rows -> rows);
  }

  private static Optional<List<InternalRow>> fetch(LogicalRDD state) {
    StructType schema = state.schema();
    long share = MAX_BYTES / Math.max(1, state.rdd().getNumPartitions());
    List<byte[]> blocks =
        state.rdd().toJavaRDD().mapPartitions(rows -> packed(rows, schema, share)).collect();
    List<InternalRow> rows = new ArrayList<>();
    boolean fits = blocks.stream().noneMatch(block -> block.length == 0);
    if (fits) {
      PackedRows.unpack(blocks.iterator(), schema.length())
          .forEachRemaining(row -> rows.add(row.copy()));
    }
    Optional<List<InternalRow>> outcome = fits ? Optional.of(rows) : Optional.empty();
    FETCHED.put(state.rdd(), new SoftReference<>(outcome));
    return outcome;
  }

  /** Returns one empty block if the rows take more than the limit. */
  private static Iterator<byte[]> packed(
      Iterator<InternalRow> rows, StructType schema, long limit) {
    List<byte[]> blocks = new ArrayList<>();
    long bytes = 0;
    for (Iterator<byte[]> packer = PackedRows.pack(rows, schema); packer.hasNext(); ) {
      byte[] block = packer.next();
      bytes += block.length;
      if (bytes > limit) {
        return List.of(new byte[0]).iterator();
      }
      blocks.add(block);
    }
    return blocks.iterator();
  }
}
