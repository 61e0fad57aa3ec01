package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static dev.tuned.delta.TestTable.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.delta.MaintenancePlan.Step;
import dev.tuned.internal.runtime.Decisions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;

class DatabaseTest {
  private static TunedDatabase database(String name, Map<String, TestTable> tables) {
    SPARK.sql("CREATE DATABASE " + name);
    tables.forEach(
        (table, files) ->
            SPARK.sql(
                "CREATE TABLE %s.%s USING delta LOCATION '%s'"
                    .formatted(name, table, files.path())));
    return TunedDelta.forDatabase(SPARK, " " + name.toUpperCase(Locale.ROOT));
  }

  @Test
  void eachTableGetsWhatItNeedsWhateverBecomesOfTheOthers() throws IOException {
    TestTable small = TestTable.days();
    TestTable changed = TestTable.orderedDays().append(rows(600, 601, "1"));
    TestTable healthy = TestTable.orderedDays();
    TestTable damaged = TestTable.days();
    TestTable gone = TestTable.days();
    TunedDatabase store =
        database(
            "store",
            Map.of(
                "small", small, "changed", changed, "healthy", healthy, "damaged", damaged, "gone",
                gone));
    SPARK.sql("CREATE TABLE store.plain (id int) USING parquet");
    SPARK.sql("CREATE VIEW store.recent AS SELECT * FROM store.small");
    SPARK.range(1).createOrReplaceTempView("passing_through");
    Files.writeString(damaged.liveFiles().iterator().next(), "not Parquet");
    FileUtils.deleteDirectory(gone.folder().toFile());
    List<String> rows = changed.contents();
    Set<Path> stored = small.storedFiles();

    MaintenancePlan plan = store.maintain().plan();

    assertThat(plan.health().tables()).containsOnlyKeys("changed", "damaged", "healthy", "small");
    assertThat(plan.health().failures()).containsOnlyKeys("gone");
    assertThat(plan.steps()).map(Step::table).containsExactly("damaged", "small", "changed");
    assertThat(small.version()).isZero();

    MaintenanceResult result = store.maintain().execute();

    assertThat(result.failures()).containsOnlyKeys("damaged", "gone");
    assertThat(result.optimized().values())
        .map(OptimizeResult::partitionsRewritten)
        .containsExactly(3, 1);
    assertThat(result.vacuumed()).isEmpty();
    assertThat(small.storedFiles()).containsAll(stored);
    assertThat(changed.contents()).isEqualTo(rows);
    assertThat(healthy.version()).isOne();
    assertThat(store.health().toString()).containsOnlyOnce("Run ").contains("gone: ");
  }

  @Test
  void nothingStartsOnceTheTimeIsUpAndTheNextRunCarriesOn() throws IOException {
    TestTable table = TestTable.days();
    TunedDatabase late = database("late", Map.of("orders", table));
    Path orphan = Files.writeString(table.folder().resolve("orphan"), "old");
    Files.setLastModifiedTime(orphan, FileTime.fromMillis(0));

    MaintenanceResult hurried = late.maintain().vacuum().within(Duration.ofNanos(1)).execute();

    assertThat(hurried.unfinished()).containsExactly("orders");
    assertThat(table.version()).isZero();

    MaintenanceResult next = late.maintain().vacuum().within(Duration.ofHours(1)).execute();

    assertThat(next.unfinished()).isEmpty();
    assertThat(next.optimized()).hasSize(1);
    assertThat(next.vacuumed().get("orders").deleted().files()).isOne();
    assertThat(orphan).doesNotExist();
  }

  @Test
  void anInterruptStopsTheWholeRun() {
    TestTable table = TestTable.days();
    MaintenanceBuilder run = database("stopped", Map.of("orders", table)).maintain();

    try (var listening = Decisions.listen(plan -> Thread.currentThread().interrupt())) {
      assertThatThrownBy(run::execute).as("%s", listening).isInstanceOf(InterruptedException.class);
    } finally {
      Thread.interrupted();
    }
    assertThat(table.version()).isZero();
  }

  @Test
  void badInputIsRefusedBeforeAnyWork() {
    for (String name : List.of("missing", "default; DROP DATABASE store", "no.such.thing")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> TunedDelta.forDatabase(SPARK, name))
          .withMessageContaining("There is no database");
    }
    MaintenanceBuilder run = TunedDelta.forDatabase(SPARK, "spark_catalog.default").maintain();
    assertThatIllegalArgumentException().isThrownBy(() -> run.within(Duration.ZERO));
  }
}
