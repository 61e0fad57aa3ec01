package dev.tuned.delta;

import static dev.tuned.delta.InterruptingLogStore.interrupt;
import static dev.tuned.delta.TestTable.rows;
import static dev.tuned.delta.ZOrderTest.days;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.optimize.OptimizeRun;
import java.util.ConcurrentModificationException;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConcurrencyTest {
  @Test
  void rowsDeletedDuringARunStayDeleted() {
    TestTable table = TestTable.days();

    OptimizeResult result =
        interrupt(
            table.zOrder().where("day = 0")::execute,
            () -> table.sql("DELETE FROM %s WHERE id < 10"));

    assertThat(result.retries()).isEqualTo(1);
    assertThat(result.partitionsRewritten()).isEqualTo(1);
    assertThat(table.contents()).isEqualTo(TestTable.contents(rows(10, 600, "id % 3")));
  }

  @Test
  void anAppendDuringARunIsKeptAndLeftForTheNext() {
    TestTable table = TestTable.days();

    OptimizeResult result =
        interrupt(table.zOrder()::execute, () -> table.append(rows(601, 602, "1")));

    assertThat(result.retries()).isZero();
    assertThat(result.version()).isEqualTo(2);
    assertThat(table.read().collectAsList()).hasSize(601);
    assertThat(days(table.zOrder().plan())).containsExactly("1");
  }

  @Test
  void givesUpWhenEveryAttemptConflicts() {
    TestTable table = TestTable.empty().write(rows(0, 5, "0").repartition(5), "day", "id");
    Runnable[] deletes =
        IntStream.range(0, 5)
            .<Runnable>mapToObj(id -> () -> table.sql("DELETE FROM %s WHERE id = " + id))
            .toArray(Runnable[]::new);

    assertThatThrownBy(() -> interrupt(table.tuned().optimize().zOrderBy("x")::execute, deletes))
        .isInstanceOf(ConcurrentModificationException.class);
    assertThat(table.version()).isEqualTo(OptimizeRun.ATTEMPTS_IN_A_ROW);
  }

  @Test
  void aRunThatDiesKeepsItsFinishedBatches() {
    TestTable table = TestTable.days();
    OptimizeBuilder inBatches =
        table.tuned(Map.of(DeltaSettings.BATCH_SIZE, "1k")).optimize().zOrderBy("x", "y");
    Runnable die =
        () -> {
          throw new IllegalStateException("killed");
        };

    assertThatThrownBy(() -> interrupt(inBatches::execute, () -> {}, die)).hasMessage("killed");

    OptimizePlan next = inBatches.plan();
    assertThat(days(next)).containsExactly("1", "2");
    assertThat(next.batches()).isEqualTo(2);
  }
}
