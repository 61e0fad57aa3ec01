package dev.tuned.delta.internal.log;

import dev.tuned.delta.FileCount;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a survey found in one partition. An unpartitioned table has one, with no values.
 *
 * @param values as the log spells them
 * @param selected whether the caller's predicate holds for it
 */
public record Partition(List<@Nullable String> values, boolean selected, List<FileGroup> groups) {

  public FileCount all() {
    return count(FileGroup::all);
  }

  public FileCount small() {
    return count(FileGroup::small);
  }

  public FileCount withDeletes() {
    return count(FileGroup::withDeletes);
  }

  /** Returns the files that have been added, or have lost rows, since a Z-order by the columns. */
  public FileCount changedSinceZOrderBy(List<String> columns) {
    return count(group -> group.orderedBy().equals(columns) ? group.withDeletes() : group.all());
  }

  public boolean isZOrderedBy(List<String> columns) {
    return groups.size() == 1 && changedSinceZOrderBy(columns).files() == 0;
  }

  public long sum(ToLongFunction<FileGroup> measure) {
    return groups.stream().mapToLong(measure).sum();
  }

  public Map<String, @Nullable String> valuesBy(String[] columns) {
    Map<String, @Nullable String> named = new LinkedHashMap<>();
    for (int index = 0; index < columns.length; index++) {
      named.put(columns[index], values.get(index));
    }
    return Collections.unmodifiableMap(named);
  }

  public static FileCount total(List<Partition> partitions) {
    return partitions.stream().map(Partition::all).reduce(FileCount.NONE, FileCount::plus);
  }

  private FileCount count(Function<FileGroup, FileCount> files) {
    return groups.stream().map(files).reduce(FileCount.NONE, FileCount::plus);
  }
}
