package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.TableHealth;
import dev.tuned.delta.TableHealth.Advice;
import dev.tuned.delta.TableHealth.PartitionHealth;
import dev.tuned.delta.TableHealth.Remedy;
import dev.tuned.delta.internal.log.ColumnPath;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.FileGroup;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.delta.internal.log.ZOrderHistory;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** Turns a survey into a report, by the same rules that OPTIMIZE is planned with. */
public final class HealthCheck {
  /** Ordered files this many times the size that Tuned would write leave little to skip. */
  private static final int FAR_TOO_LARGE = 4;

  /** Spark counts opening a file as reading this much. */
  private static final long BYTES_TO_OPEN_A_FILE = 4 << 20;

  private final DeltaInternals table;
  private final List<Partition> partitions;
  private final List<String> orderedBy;
  private final DataSize target;
  private final List<Advice> advice = new ArrayList<>();

  private HealthCheck(
      DeltaInternals table, List<Partition> partitions, List<String> orderedBy, DataSize target) {
    this.table = table;
    this.partitions = partitions;
    this.orderedBy = orderedBy;
    this.target = target;
  }

  public static TableHealth run(DeltaInternals table) {
    LogSurvey.sizeSnapshots(table);
    ZOrderHistory history = ZOrderHistory.read(table);
    LogSurvey survey = new LogSurvey(table, history, List.of());
    List<Partition> overview = survey.partitions();
    DataSize target =
        DeltaSettings.size(table.session(), DeltaSettings.MAX_FILE_SIZE)
            .orElse(new FileSizes(overview).forTable());
    long small = Compaction.smallFileBytes(overview, target);
    List<String> orderedBy =
        history.isEmpty() ? table.clusteringColumns() : history.latestColumns();
    return new HealthCheck(table, survey.partitions(small), orderedBy, target).report(small);
  }

  private TableHealth report(long smallFileBytes) {
    Predicate<Partition> rewritten;
    if (orderedBy.isEmpty()) {
      rewritten = partition -> Compaction.pays(partition, target);
      advise(
          Remedy.OPTIMIZE,
          rewritten,
          Partition::small,
          each -> each.small().files() * BYTES_TO_OPEN_A_FILE,
          "have enough small files to merge");
    } else if (table.supportsClustering()) {
      rewritten = adviseOnClustering(Clustering.of(table));
    } else {
      rewritten = adviseOnZOrder();
    }
    advise(
        Remedy.PURGE,
        rewritten
            .negate()
            .and(partition -> health(partition).deletedShare() > FileGroup.STALE_SHARE),
        Partition::withDeletes,
        each -> Math.round(each.all().bytes() * health(each).deletedShare()),
        "hold many deleted rows, in files that OPTIMIZE leaves alone");
    return new TableHealth(
        table.version(),
        DataSize.ofBytes(smallFileBytes),
        orderedBy,
        partitions.stream().map(this::health).toList(),
        advice);
  }

  private Predicate<Partition> adviseOnClustering(Clustering clustering) {
    Predicate<Partition> open = each -> clustering.filesToRewrite(each, false).files() > 0;
    advise(
        Remedy.OPTIMIZE,
        open,
        each -> clustering.filesToRewrite(each, false),
        this::gainOfOrdering,
        "have files to cluster");
    advise(
        Remedy.OPTIMIZE_FULL,
        each -> each.groups().stream().anyMatch(clustering::isOutdated),
        each -> clustering.filesToRewrite(each, true),
        this::gainOfOrdering,
        "have files that are clustered by other columns");
    return open;
  }

  private Predicate<Partition> adviseOnZOrder() {
    FileSizes sizes = new FileSizes(partitions);
    Skipping skipping =
        new Skipping(
            table,
            orderedBy.stream()
                .flatMap(name -> ColumnPath.find(table.session(), table.schema(), name).stream())
                .toList());
    Predicate<Partition> changed =
        each ->
            !each.isZOrderedBy(orderedBy)
                && !skipping.isAsGoodAs(each, layoutFor(each.all(), sizes));
    advise(
        Remedy.OPTIMIZE,
        changed,
        Partition::all,
        this::gainOfOrdering,
        "have changed since the last Z-order");
    advise(
        Remedy.OPTIMIZE_FULL,
        changed.negate().and(partition -> hasTooFewFiles(partition.all(), sizes)),
        Partition::all,
        each -> each.all().bytes() / 2,
        "are Z-ordered into too few files for queries to skip much");
    return changed;
  }

  /** Every query opens and reads the files that are out of order. */
  private long gainOfOrdering(Partition partition) {
    FileCount changed = partition.changedSinceZOrderBy(orderedBy);
    return changed.bytes() + changed.files() * BYTES_TO_OPEN_A_FILE;
  }

  private Layout layoutFor(FileCount files, FileSizes sizes) {
    return DeltaSettings.size(table.session(), DeltaSettings.MAX_FILE_SIZE)
        .<Layout>map(Layout.Curve::new)
        .orElseGet(() -> sizes.forZOrder(files.size(), orderedBy.size()));
  }

  private boolean hasTooFewFiles(FileCount files, FileSizes sizes) {
    Layout layout = layoutFor(files, sizes);
    // A grid over columns with few values has few files, however often it is written again.
    return (layout instanceof Layout.Curve || files.files() == 1)
        && files
            .size()
            .exceeds(layout.fileSize(files.size()).times((double) FAR_TOO_LARGE * files.files()));
  }

  private void advise(
      Remedy remedy,
      Predicate<Partition> needed,
      Function<Partition, FileCount> files,
      ToLongFunction<Partition> gain,
      String finding) {
    List<Partition> needy = partitions.stream().filter(needed).toList();
    if (!needy.isEmpty()) {
      advice.add(
          new Advice(
              remedy,
              remedy == Remedy.PURGE || table.supportsClustering() ? List.of() : orderedBy,
              needy.stream().map(each -> health(each).values()).toList(),
              needy.stream().map(files).reduce(FileCount.NONE, FileCount::plus),
              DataSize.ofBytes(needy.stream().mapToLong(gain).sum()),
              needy.size() + " of " + partitions.size() + " partitions " + finding));
    }
  }

  private PartitionHealth health(Partition partition) {
    return new PartitionHealth(
        partition.valuesBy(table.partitionSchema().fieldNames()),
        partition.all(),
        partition.small(),
        orderedBy.isEmpty() ? partition.all() : partition.changedSinceZOrderBy(orderedBy),
        partition.sum(FileGroup::rows),
        partition.sum(FileGroup::deletedRows));
  }
}
