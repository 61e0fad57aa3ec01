package dev.tuned.internal.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.partition.Action;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.Collections;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilePlannerTest {
  private static FilePlanner planner(double fileRows, int columns, int cores) {
    return new FilePlanner(fileRows, columns, DataSize.ofMegabytes(128), cores, true);
  }

  @ParameterizedTest
  @CsvSource({
    "50000, 1000, 2, 2, true, LEAVE, 2",
    "50000, 1000, 2, 8, false, COALESCE, 2",
    "50000, 1000, 64, 8, true, COALESCE, 2",
    "50000, 1000, 64, 8, false, SHUFFLE, 2",
    "50000, 1000, 2, 1, true, LEAVE, 1",
    "20000, 1000, 2, 2, true, COALESCE, 1",
    "5000000, 10, 2, 2, true, COALESCE, 1",
    "100000, 1000, 2, 2, true, COALESCE, 1"
  })
  void wideRowsThatFillNoFileKeepSeveralCores(
      long rows, int columns, int cores, int tasks, boolean cheap, Action action, int files) {
    SizeEstimate size =
        new SizeEstimate(OptionalLong.of(rows), Optional.empty(), SizeEstimate.Source.FOOTERS);
    var input = new Distribution(size, Collections.nCopies(tasks, (double) rows / tasks), cheap);

    Step step = planner(120e6 / columns, columns, cores).plan(input, cheap);

    assertThat(step.action()).isEqualTo(action);
    assertThat(step.count()).isEqualTo(files);
  }

  @ParameterizedTest
  @CsvSource({"10, 650000", "100, 650000", "1024, 16384"})
  void fewerRowsAreWorthAFileIfTheyAreWide(int columns, double rows) {
    assertThat(planner(1e6, columns, 2).leastRows()).isEqualTo(rows);
  }

  @ParameterizedTest
  @CsvSource({"10000, 4", "3000000, 16", "1000000000, 100"})
  void directoriesShareMoreTasksAsTheirRowsGrow(double rows, int tasks) {
    assertThat(Directories.plan(KeyCounts.NONE, rows, planner(2e7, 8, 2)).tasks()).isEqualTo(tasks);
  }
}
