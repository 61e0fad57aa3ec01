package dev.tuned.spark;

import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.expressions.objects.AssertNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;
import scala.Option;

/**
 * The needed columns and rows, packed as Spark holds rows between operators. It is a relation of
 * the kind that {@code cache()} makes, so it is filled lazily, keeps its lineage and gives adaptive
 * execution its true size. But Spark's cache does not list it, and only {@link #serve} leads to it.
 */
public final class PackedCopy extends StoredCopy {
  private final SparkContext context;
  private final List<Integer> columns;
  private final PackedSerializer serializer;
  private final InMemoryRelation relation;
  private final SourceWatch sources;
  private final Set<RDD<?>> rdds = ConcurrentHashMap.newKeySet();
  private volatile boolean released;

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
    super(shared, demands);
    context = shared.session().sparkContext();
    columns = Demand.columnsOf(demands);
    serializer =
        new PackedSerializer(
            context,
            () -> {
              if (isCurrent()) {
                observer.filling();
              }
            },
            () -> mayRead(observer));
    NarrowedPlan narrowed = new NarrowedPlan(shared, demands);
    QueryExecution filling = Plans.dataset(shared.session(), narrowed.logical()).queryExecution();
    relation =
        Members.create(
            InMemoryRelation.class,
            serializer,
            level,
            narrowed.withLateFilters(filling.executedPlan()),
            Option.apply(name),
            filling.optimizedPlan());
    sources = new SourceWatch(shared, "tuned_sources_" + number);
  }

  @Override
  public PlannedQuery serve(PlannedQuery query, Predicate<SharedRead> accepted) {
    LogicalPlan served =
        ReadFinder.swapReads(
            query.plan(),
            shared,
            (node, read) ->
                accepted.test(read) && read.demand().isMetBy(demands())
                    ? standIn(node, read.demand())
                    : node);
    return new PlannedQuery(query.session(), served);
  }

  @Override
  public boolean isStale() {
    return sources.hasFired();
  }

  @Override
  public long bytes() {
    return serializer.bytes();
  }

  @Override
  public void release(boolean blocking) {
    released = true;
    sources.close();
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
      if (serializer.isComplete()) {
        rdd.unpersist(blocking);
      } else {
        context.unpersistRDD(rdd.id(), blocking);
      }
    }
  }

  private boolean isCurrent() {
    return !released && !isStale();
  }

  private boolean mayRead(Observer observer) {
    if (!isCurrent()) {
      release(false);
      return false;
    }
    observer.reading();
    return true;
  }

  /** Returns a plan with the node's own columns and hints, which reads the copy. */
  private LogicalPlan standIn(LogicalPlan node, Demand demand) {
    List<Attribute> output = Plans.output(node);
    Object stored = Scala.seq(columns.stream().map(output::get).toList());
    LogicalPlan plan = (LogicalPlan) Members.call(relation, "withOutput", stored);
    // First of all, as the rows that were stored for others may lack this reader's values.
    Optional<Expression> ownRows = RowFilter.allOf(demand.filters(), output);
    if (ownRows.isPresent()) {
      plan = new Filter(ownRows.get(), plan);
    }
    List<Expression> all = new ArrayList<>();
    for (int index = 0; index < output.size(); index++) {
      Attribute column = output.get(index);
      all.add(columns.contains(index) ? column : NarrowedPlan.named(unread(column), column));
    }
    plan = Members.create(Project.class, Scala.seq(all), plan);
    for (HintInfo hint : Lists.reverse(SharedPlan.hintsOn(node))) {
      plan = new ResolvedHint(plan, hint);
    }
    return plan;
  }

  /** Returns a null that the optimizer prunes, and does not fold into the expressions above it. */
  private static Expression unread(Attribute column) {
    return new TryEval(Members.create(AssertNotNull.class, new Literal(null, column.dataType())));
  }
}
