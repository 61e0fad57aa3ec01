package dev.tuned.delta;

import dev.tuned.delta.MaintenancePlan.Step;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a maintenance run did. Tables go by their names within the database.
 *
 * @param plan what it set out to do
 * @param optimized the steps that ran, in their order, those that were cut short included
 * @param vacuumed the tables that were vacuumed
 * @param failures the tables that could not be measured, rewritten or vacuumed
 * @param unfinished the tables for which the time ran out
 * @param duration the time taken, planning included
 */
public record MaintenanceResult(
    MaintenancePlan plan,
    Map<Step, OptimizeResult> optimized,
    Map<String, VacuumResult> vacuumed,
    Map<String, Exception> failures,
    List<String> unfinished,
    Duration duration) {

  /** Copies the collections, and keeps their order. */
  public MaintenanceResult {
    optimized = Collections.unmodifiableMap(new LinkedHashMap<>(optimized));
    vacuumed = Collections.unmodifiableMap(new LinkedHashMap<>(vacuumed));
    failures = Collections.unmodifiableMap(new LinkedHashMap<>(failures));
    unfinished = List.copyOf(unfinished);
  }

  /** Returns the result in one line. */
  @Override
  public String toString() {
    return "Ran %s of %s rewrites and %s vacuums in %s s. Failed: %s. Out of time: %s"
        .formatted(
            optimized.size(),
            plan.steps().size(),
            vacuumed.size(),
            duration.toSeconds(),
            failures.keySet(),
            unfinished);
  }
}
