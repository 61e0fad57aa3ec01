package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.OptimizePlan.Action;
import dev.tuned.delta.internal.log.ColumnPath;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.delta.internal.log.ZOrderHistory;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Checks a request, surveys one version of the table, and chooses what to rewrite. */
public final class OptimizePlanner {
  private final DeltaInternals table;
  private final OptimizeRequest request;
  private final List<ColumnPath> zOrder;
  private final Optional<DataSize> chosenSize;
  private final Optional<String> obstacle;

  /** How to treat each partition, and why. No files to rewrite means that it is skipped. */
  private record Rule(
      List<Partition> partitions, Function<Partition, PlannedRewrite> apply, String why) {}

  public OptimizePlanner(DeltaInternals table, OptimizeRequest request) {
    this.table = table;
    this.request = request;
    this.zOrder = RequestCheck.check(table, request);
    this.chosenSize =
        request
            .fileSize()
            .or(() -> DeltaSettings.size(table.session(), DeltaSettings.MAX_FILE_SIZE));
    this.obstacle = Obstacles.in(table.session());
  }

  /** Plans the request, leaving out the partitions that this run has finished. */
  public OptimizeWork plan(Set<List<@Nullable String>> finished) {
    boolean skipsNothing = request.full() || obstacle.isPresent();
    LogSurvey.sizeSnapshots(table);
    ZOrderHistory history = skipsNothing ? ZOrderHistory.none(table) : ZOrderHistory.read(table);
    Rule rule = rule(new LogSurvey(table, history, request.predicates()));
    List<Partition> selected = rule.partitions().stream().filter(Partition::selected).toList();
    List<PlannedRewrite> rewrites =
        selected.stream()
            .filter(partition -> !finished.contains(partition.values()))
            .map(rule.apply())
            .filter(rewrite -> rewrite.files().files() > 0)
            .toList();
    DataSize batchSize = batchSize(rewrites);
    return new OptimizeWork(
        table,
        action(),
        zOrder,
        request,
        obstacle.isEmpty(),
        obstacle.isEmpty() || rewrites.isEmpty()
            ? Batches.split(rewrites, batchSize)
            : List.of(rewrites),
        batchSize,
        rule.partitions().size(),
        selected.size(),
        obstacle.orElse(rewrites.size() + " of " + selected.size() + " partitions " + rule.why()));
  }

  private Action action() {
    if (!zOrder.isEmpty()) {
      return Action.ZORDER;
    }
    return table.clusteringColumns().isEmpty() ? Action.COMPACT : Action.CLUSTER;
  }

  private Rule rule(LogSurvey survey) {
    List<Partition> partitions = survey.partitions();
    if (obstacle.isPresent()) {
      Layout layout = new Layout.Untuned(chosenSize.orElse(FileSizes.DELTAS_DEFAULT));
      return new Rule(partitions, each -> new PlannedRewrite(each, each.all(), layout), "");
    }
    FileSizes sizes = new FileSizes(partitions);
    return switch (action()) {
      case ZORDER -> zOrdering(partitions, sizes);
      case CLUSTER -> clustering(partitions, chosenSize.orElse(sizes.forTable()));
      case COMPACT -> compacting(survey, partitions, chosenSize.orElse(sizes.forTable()));
    };
  }

  private Rule zOrdering(List<Partition> partitions, FileSizes sizes) {
    List<String> columns = zOrder.stream().map(ColumnPath::name).toList();
    Skipping skipping = new Skipping(table, zOrder);
    return new Rule(
        partitions,
        each -> {
          Layout layout =
              chosenSize
                  .<Layout>map(Layout.Curve::new)
                  .orElseGet(() -> sizes.forZOrder(each.all().size(), columns.size()));
          boolean done =
              each.isZOrderedBy(columns) || (!request.full() && skipping.isAsGoodAs(each, layout));
          return new PlannedRewrite(each, done ? FileCount.NONE : each.all(), layout);
        },
        request.full()
            ? "are forced by full()"
            : "have changed since a Z-order by " + columns + ", or are not in one");
  }

  private Rule clustering(List<Partition> partitions, DataSize target) {
    Clustering clustering = Clustering.of(table);
    return new Rule(
        partitions,
        each ->
            new PlannedRewrite(
                each, clustering.filesToRewrite(each, request.full()), new Layout.Curve(target)),
        "have files to cluster by " + clustering.columns());
  }

  private Rule compacting(LogSurvey survey, List<Partition> partitions, DataSize target) {
    List<Partition> selected = partitions.stream().filter(Partition::selected).toList();
    long small = request.full() ? target.bytes() : Compaction.smallFileBytes(selected, target);
    Layout layout = new Layout.Merged(target, small);
    return new Rule(
        survey.partitions(small),
        each -> {
          boolean merge = request.full() ? each.small().files() > 1 : Compaction.pays(each, target);
          return new PlannedRewrite(each, merge ? each.small() : FileCount.NONE, layout);
        },
        "have enough files under " + DataSize.ofBytes(small) + " to merge");
  }

  private DataSize batchSize(List<PlannedRewrite> rewrites) {
    SparkSession session = table.session();
    DataSize work = OptimizeWork.files(rewrites).size();
    return DeltaSettings.size(session, DeltaSettings.BATCH_SIZE)
        .orElseGet(() -> Batches.size(work, session.sparkContext().defaultParallelism()));
  }
}
