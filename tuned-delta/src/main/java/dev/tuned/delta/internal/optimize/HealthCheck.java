package dev.tuned.delta.internal.optimize;

import static java.util.stream.Collectors.joining;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.TableHealth;
import dev.tuned.delta.TableHealth.Advice;
import dev.tuned.delta.TableHealth.PartitionHealth;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.FileGroup;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.delta.internal.log.ZOrderHistory;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Turns a survey into a report, by the same rules that OPTIMIZE is planned with. */
public final class HealthCheck {
  /** Ordered files this many times the size that Tuned would write leave little to skip. */
  private static final int FAR_TOO_LARGE = 4;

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
      advise("optimize()", rewritten, "have enough small files to merge");
    } else if (table.supportsClustering()) {
      rewritten = adviseOnClustering(Clustering.of(table));
    } else {
      rewritten = adviseOnZOrder();
    }
    advise(
        "REORG TABLE ... APPLY (PURGE)",
        rewritten
            .negate()
            .and(partition -> health(partition).deletedShare() > FileGroup.STALE_SHARE),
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
    advise("optimize()", open, "have files to cluster");
    advise(
        "optimize().full()",
        each -> each.groups().stream().anyMatch(clustering::isOutdated),
        "have files that are clustered by other columns");
    return open;
  }

  private Predicate<Partition> adviseOnZOrder() {
    String command = orderedBy.stream().collect(joining("\", \"", "optimize().zOrderBy(\"", "\")"));
    Predicate<Partition> changed = partition -> !partition.isZOrderedBy(orderedBy);
    FileSizes sizes = new FileSizes(partitions);
    advise(command, changed, "have changed since the last Z-order");
    advise(
        command + ".full()",
        changed.negate().and(partition -> hasTooFewFiles(partition.all(), sizes)),
        "are Z-ordered into too few files for queries to skip much");
    return changed;
  }

  private boolean hasTooFewFiles(FileCount files, FileSizes sizes) {
    DataSize wanted =
        DeltaSettings.size(table.session(), DeltaSettings.MAX_FILE_SIZE)
            .orElse(sizes.forZOrder(files.size(), orderedBy.size()).fileSize(files.size()));
    return files.size().exceeds(wanted.times((double) FAR_TOO_LARGE * files.files()));
  }

  private void advise(String command, Predicate<Partition> needed, String finding) {
    long count = partitions.stream().filter(needed).count();
    if (count > 0) {
      advice.add(
          new Advice(command, count + " of " + partitions.size() + " partitions " + finding));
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
