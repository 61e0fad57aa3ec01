package dev.tuned.delta.internal.optimize;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.internal.log.FileGroup;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.size.DataSize;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The arithmetic, at sizes that no test could write. */
class DecidingTest {
  @ParameterizedTest
  @CsvSource({
    "30, 100k, 1 MB, 16 MB",
    "30, 18m, 2 MB, 16.9 MB",
    "1, 500m, 20 MB, 16 MB",
    "1, 2g, 64 MB, 64 MB",
    "1000, 1g, 32 MB, 256 MB",
    "1, 100g, 256 MB, 256 MB",
    "100, 200g, 1 GB, 1 GB"
  })
  void fileSizesFollowTheTable(int partitions, DataSize each, String ordered, String compacted) {
    FileSizes sizes = new FileSizes(Collections.nCopies(partitions, partition(1, each, 0)));

    assertThat(sizes.forZOrder(each, 2).fileSize(each)).hasToString(ordered);
    assertThat(sizes.forTable()).hasToString(compacted);
  }

  @ParameterizedTest
  @CsvSource({
    "1, 1m, 1, false",
    "2, 1m, 0, false",
    "2, 1m, 1, true",
    "3, 1m, 0, true",
    "3, 120m, 0, false",
    "50, 120m, 0, true",
    "3, 300m, 0, true"
  })
  void compactionMustPay(int smallFiles, DataSize together, int stale, boolean pays) {
    assertThat(Compaction.pays(partition(smallFiles, together, stale), DataSize.parse("256m")))
        .isEqualTo(pays);
  }

  @Test
  void thousandsOfPartitionsGoIntoBoundedBatchesOfOneLayout() {
    DataSize limit = DataSize.parse("1g");
    List<PlannedRewrite> rewrites =
        IntStream.range(0, 5000)
            .mapToObj(index -> DataSize.ofBytes(index % 1000 == 0 ? 3L << 30 : index * 2000L))
            .map(size -> partition(1, size, 0))
            .map(
                each ->
                    new PlannedRewrite(
                        each, each.all(), new FileSizes(List.of()).forZOrder(each.all().size(), 2)))
            .toList();

    List<List<PlannedRewrite>> batches = Batches.split(rewrites, limit);

    assertThat(OptimizeWork.files(batches.stream().flatMap(List::stream).toList()))
        .isEqualTo(OptimizeWork.files(rewrites));
    assertThat(batches)
        .hasSizeLessThan(45)
        .allMatch(batch -> batch.size() <= Batches.MOST_PARTITIONS)
        .allMatch(batch -> batch.size() == 1 || !OptimizeWork.files(batch).size().exceeds(limit))
        .allMatch(batch -> batch.stream().map(PlannedRewrite::layout).distinct().count() == 1);
  }

  private static Partition partition(int files, DataSize size, int stale) {
    FileCount all = new FileCount(files, size);
    return new Partition(
        List.of(),
        true,
        List.of(new FileGroup(List.of(), all, FileCount.NONE, all, stale, 1, 0, 0)));
  }
}
