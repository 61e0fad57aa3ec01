package dev.tuned.internal.reuse.copy;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.reuse.reads.CopyInputs;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.reuse.reads.ReadFinder;
import dev.tuned.internal.reuse.reads.RowFilter;
import dev.tuned.internal.reuse.reads.SharedPlan;
import dev.tuned.internal.runtime.Guard;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;
import scala.Function0;
import scala.Option;

/**
 * The needed columns and rows, packed as Spark holds rows between operators. It is a relation of
 * the kind that {@code cache()} makes, so it keeps its lineage and gives adaptive execution its
 * true size. But Spark's cache does not list it, and only {@link #serve} leads to it.
 */
public final class PackedCopy {
  private static final AtomicLong NUMBERS = new AtomicLong();
  private static final int NAMED_COLUMNS = 8;

  private final SharedPlan shared;
  private final List<Demand> demands;
  private final String name;
  private final SparkContext context;
  private final List<Integer> columns;
  private final PackedSerializer serializer;
  private final InMemoryRelation relation;
  private final CopyInputs inputs;
  private final Set<RDD<?>> rdds = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean started = new AtomicBoolean();
  private volatile boolean released;
  private volatile boolean failed;

  /** What a copy tells its owner, on the thread that runs the query. */
  public interface Observer {
    /** A query is about to fill the copy. */
    void filling();

    /** A query is about to read the copy. */
    void reading();
  }

  /** Plans the copy. No job runs until it is read. */
  public PackedCopy(
      SharedPlan shared, List<Demand> demands, StorageLevel level, Observer observer) {
    this.shared = shared;
    this.demands = List.copyOf(demands);
    name = nameOf(shared.columnsFor(demands));
    context = shared.session().sparkContext();
    columns = Demand.columnsOf(demands);
    serializer =
        new PackedSerializer(
            context,
            () -> {
              if (!released) {
                observer.filling();
              }
            },
            () -> mayRead(observer));
    LogicalPlan narrowed = new NarrowedPlan(shared, demands).logical();
    // The optimizer pins Delta's versions, and a commit may come at any moment.
    List<Object> versions = deltaVersions();
    QueryExecution filling = Plans.dataset(shared.session(), narrowed).queryExecution();
    inputs = new CopyInputs(shared.session(), shared.plan(), filling.optimizedPlan());
    relation =
        CaseClass.IN_MEMORY_RELATION.create(
            serializer, level, filling.executedPlan(), Option.apply(name), filling.optimizedPlan());
    released = !versions.equals(deltaVersions());
  }

  /** Returns the demands that the copy was made for. */
  public List<Demand> demands() {
    return demands;
  }

  /** Returns whether the query would read the same files and versions, with the same settings. */
  public boolean hasInputsOf(ReadFinder found) {
    return !released
        && found.occurrences().stream()
            .allMatch(plan -> inputs.areThoseOf(found.query().session(), plan));
  }

  /** Returns whether the shared Dataset itself would now have other inputs. */
  public boolean isStale() {
    return released || !inputs.areThoseOf(shared.session(), shared.plan());
  }

  /** Returns whether every partition has been computed once. */
  public boolean isFilled() {
    return serializer.isComplete();
  }

  /**
   * Computes and stores the rows on this thread, unless the job is cancelled.
   *
   * @return false if that failed, in which case the copy is of no further use
   */
  public boolean fill() {
    boolean filled = false;
    try {
      filled = compute();
      return filled;
    } finally {
      failed |= !filled;
    }
  }

  private boolean compute() {
    Function0<Object> blocks = () -> Call.CACHED_COLUMN_BUFFERS.on(relation.cacheBuilder());
    if (started.getAndSet(true)) {
      try {
        // This waits for the stages that another thread has begun. If those are cancelled, that is
        // no reason to fail this thread's query.
        withSettings(blocks);
      } catch (Exception e) {
        if (e instanceof InterruptedException || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        return false;
      }
    }
    return Guard.attempt(
            "filling a cache scope", () -> withSettings(() -> ((RDD<?>) blocks.apply()).count()))
        .isPresent();
  }

  /** Returns the query with its reads taken from this copy, which must meet them. */
  public PlannedQuery serve(ReadFinder found) {
    return found.swap(this::standIn);
  }

  /** Returns the bytes stored so far, in memory and on disk. */
  public long bytes() {
    return serializer.bytes();
  }

  /**
   * Frees the storage. Queries that were planned on the copy compute their rows afresh. It may be
   * called again, to free blocks that a running query has added since.
   */
  public void release(boolean blocking) {
    released = true;
    if (context.isStopped()) {
      return;
    }
    // Clearing the relation instead would let an old plan store its rows again, for good.
    for (RDD<?> rdd : Scala.map(context.getPersistentRDDs(), Integer.class, RDD.class).values()) {
      if (rdd.name() != null && rdd.name().endsWith(name)) {
        rdds.add(rdd);
      }
    }
    for (RDD<?> rdd : rdds) {
      // AQE fills a cache with a job that reads nothing, and relies on storing to count the rows.
      // With storing turned off before that, it would take the relation to be empty.
      if (serializer.isComplete() || failed) {
        rdd.unpersist(blocking);
      } else {
        context.unpersistRDD(rdd.id(), blocking);
      }
    }
  }

  private Object withSettings(Function0<Object> job) {
    return Call.WITH_SQL_CONF_PROPAGATED.onObject(shared.session(), job);
  }

  private List<Object> deltaVersions() {
    return CopyInputs.leaves(shared.session(), shared.plan()).stream()
        .flatMap(leaf -> DeltaScans.versionOf(leaf).stream())
        .toList();
  }

  private static String nameOf(List<String> columns) {
    String first = String.join(", ", columns.stream().limit(NAMED_COLUMNS).toList());
    String more = columns.size() > NAMED_COLUMNS ? ", ..." : "";
    return "Tuned cacheIfReused " + NUMBERS.incrementAndGet() + " (" + first + more + ")";
  }

  private boolean mayRead(Observer observer) {
    if (released) {
      release(false);
      return false;
    }
    observer.reading();
    return true;
  }

  /** Returns a plan with the node's own columns and hints, which reads the copy. */
  private LogicalPlan standIn(LogicalPlan node, List<Demand> reads) {
    List<Attribute> output = Plans.output(node);
    Object stored = Scala.seq(columns.stream().map(output::get).toList());
    LogicalPlan plan = (LogicalPlan) Call.WITH_OUTPUT.on(relation, stored);
    // First of all, so that the reader's own expressions meet no row that was stored for others.
    Optional<Expression> ownRows = RowFilter.anyOf(Demand.widestFilters(reads), output);
    if (ownRows.isPresent()) {
      plan = new Filter(ownRows.get(), plan);
    }
    List<Expression> all = new ArrayList<>();
    for (int index = 0; index < output.size(); index++) {
      Attribute column = output.get(index);
      all.add(columns.contains(index) ? column : NarrowedPlan.named(unread(column), column));
    }
    plan = Plans.project(all, plan);
    for (HintInfo hint : Lists.reverse(SharedPlan.hintsOn(node))) {
      plan = new ResolvedHint(plan, hint);
    }
    return plan;
  }

  /** Returns a null that the optimizer prunes, and does not fold into the expressions above it. */
  private static Expression unread(Attribute column) {
    return new TryEval(CaseClass.ASSERT_NOT_NULL.create(new Literal(null, column.dataType())));
  }
}
