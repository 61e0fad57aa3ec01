package dev.tuned.internal.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.write.FilePlanner.Directories;
import dev.tuned.partition.Action;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FilePlannerTest {
  private static final double ROW_BYTES = 64;
  private static final double FILE_ROWS = 5e6;

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "scattered over days, 200, 3e6, 30, 30, 2, false, SHUFFLE",
    "the same on a cluster, 200, 3e6, 30, 30, 400, false, SHUFFLE",
    "already by day, 200, 2e8, 30, 1.2, 2, false, LEAVE",
    "scattered but in large pieces, 8, 8e7, 10, 10, 2, false, LEAVE",
    "crumbs of a filter, 200, 1e4, 1, 1, 2, false, SHUFFLE",
    "small splits of a plain read, 40, 2e7, 1, 1, 2, true, COALESCE",
    "one file would idle the other cores, 16, 2e6, 1, 1, 16, true, LEAVE",
    "one narrow column of a huge table, 8000, 2e7, 1, 1, 1000, true, SHUFFLE",
    "good files as they lie, 20, 1e8, 1, 1, 2, true, LEAVE",
    "fewer rows than tasks, 200, 3, 1, 1, 2, false, LEAVE"
  })
  void rowsMoveOnlyWhereThatRemovesManySmallFiles(
      String name,
      int tasks,
      double rows,
      double all,
      double ofATask,
      int cores,
      boolean plainRead,
      Action action) {
    LayoutCosts costs = new LayoutCosts(rows * ROW_BYTES, cores, false);
    var planner = new FilePlanner(tasks, rows, FILE_ROWS, new Directories(all, ofATask), costs);

    assertThat(planner.plan(plainRead).action()).isEqualTo(action);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.1, 1, 1.3, 1.4, 1.7, 2.4, 2.8, 9.5})
  void aTasksLastFileIsNoCrumb(double files) {
    double rows = files * FILE_ROWS;
    double limit = (double) FilePlanner.rowsPerFile(rows, FILE_ROWS);

    assertThat(limit).isLessThanOrEqualTo(1.5 * FILE_ROWS);
    assertThat(rows % limit).isGreaterThanOrEqualTo(Math.min(rows, 0.4 * FILE_ROWS));
  }
}
