package dev.tuned.delta;

import dev.tuned.decision.Decision;
import dev.tuned.delta.TableHealth.Advice;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What {@link MaintenanceBuilder#execute()} would do. Tables go by their names within the database.
 *
 * @param health what was measured
 * @param steps the rewrites, in the order in which they would run
 * @param tablesToVacuum empty unless a vacuum was asked for
 */
public record MaintenancePlan(DatabaseHealth health, List<Step> steps, List<String> tablesToVacuum)
    implements Decision {

  /**
   * One rewrite of one table.
   *
   * @param table the table's name
   * @param advice what to run on it
   */
  public record Step(String table, Advice advice) {
    @Override
    public String toString() {
      return table + ": " + advice;
    }
  }

  /** Copies the lists. */
  public MaintenancePlan {
    steps = List.copyOf(steps);
    tablesToVacuum = List.copyOf(tablesToVacuum);
  }

  /** Returns whether there is nothing to do. */
  public boolean isEmpty() {
    return steps.isEmpty() && tablesToVacuum.isEmpty();
  }

  @Override
  public String helper() {
    return "maintain";
  }

  @Override
  public String choice() {
    return isEmpty()
        ? "SKIP"
        : "RUN %s rewrites and %s vacuums".formatted(steps.size(), tablesToVacuum.size());
  }

  @Override
  public String reason() {
    return "%s of %s tables need a rewrite, and %s more could not be measured"
        .formatted(
            steps.stream().map(Step::table).distinct().count(),
            health.tables().size(),
            health.failures().size());
  }

  /** Returns the summary, and a line for each step. */
  @Override
  public String toString() {
    return summary() + steps.stream().map(step -> "\n" + step).collect(Collectors.joining());
  }
}
