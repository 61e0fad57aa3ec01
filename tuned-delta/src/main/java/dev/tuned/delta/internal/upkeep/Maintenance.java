package dev.tuned.delta.internal.upkeep;

import dev.tuned.delta.DatabaseHealth;
import dev.tuned.delta.MaintenancePlan;
import dev.tuned.delta.MaintenancePlan.Step;
import dev.tuned.delta.MaintenanceResult;
import dev.tuned.delta.OptimizeResult;
import dev.tuned.delta.TableHealth;
import dev.tuned.delta.TableHealth.Advice;
import dev.tuned.delta.VacuumResult;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.OtherKindOfTable;
import dev.tuned.delta.internal.optimize.HealthCheck;
import dev.tuned.delta.internal.optimize.Remedies;
import dev.tuned.delta.internal.vacuum.Vacuum;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Guard;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pass over the tables of a database. It keeps the clock, and the failures so far. */
public final class Maintenance {
  private static final Logger LOG = LoggerFactory.getLogger(Maintenance.class);

  /** Planning and committing a rewrite take about as long as rewriting this much. */
  private static final long BYTES_TO_START_A_REWRITE = 32 << 20;

  private final Database database;
  private final Optional<Duration> budget;
  private final long started = System.nanoTime();
  private final Map<String, Exception> failures = new TreeMap<>();
  private final Set<String> unfinished = new TreeSet<>();

  public Maintenance(Database database, Optional<Duration> budget) {
    this.database = database;
    this.budget = budget;
  }

  public DatabaseHealth health() {
    Map<String, TableHealth> tables = new HashMap<>();
    List<String> names = database.tables();
    LOG.info("health: looking at {} tables and views of {}", names.size(), database);
    for (String table : names) {
      attempt(table, HealthCheck::run)
          .ifPresent(
              health -> {
                tables.put(table, health);
                LOG.info("health: {} has {}. Advice: {}", table, health.files(), health.advice());
              });
    }
    return new DatabaseHealth(tables, failures);
  }

  public MaintenancePlan plan(boolean vacuums) {
    DatabaseHealth health = health();
    List<Step> steps = new ArrayList<>();
    health
        .tables()
        .forEach((table, it) -> it.advice().forEach(advice -> steps.add(new Step(table, advice))));
    steps.sort(Comparator.comparingDouble(step -> -usefulness(step.advice())));
    return new MaintenancePlan(
        health, steps, vacuums ? List.copyOf(health.tables().keySet()) : List.of());
  }

  private static double usefulness(Advice advice) {
    return (double) advice.gain().bytes() / (advice.files().bytes() + BYTES_TO_START_A_REWRITE);
  }

  public MaintenanceResult execute(boolean vacuums) {
    MaintenancePlan plan = Decisions.announce(plan(vacuums));
    Map<Step, OptimizeResult> optimized = new LinkedHashMap<>();
    for (int index = 0; index < plan.steps().size(); index++) {
      Step step = plan.steps().get(index);
      String progress = "step " + (index + 1) + " of " + plan.steps().size();
      attempt(
              step.table(),
              latest -> new Remedies(latest, step.advice(), () -> hasTimeFor(step.table())).run())
          .ifPresent(
              result -> {
                optimized.put(step, result);
                LOG.info("maintain: {}, on {}. {}", progress, step.table(), result);
              });
    }
    Map<String, VacuumResult> vacuumed = new LinkedHashMap<>();
    for (String table : plan.tablesToVacuum()) {
      attempt(table, latest -> new Vacuum(latest, Optional.empty()).execute())
          .ifPresent(
              result -> {
                vacuumed.put(table, result);
                LOG.info("maintain: vacuumed {}. {}", table, result);
              });
    }
    MaintenanceResult result =
        new MaintenanceResult(
            plan, optimized, vacuumed, failures, List.copyOf(unfinished), elapsed());
    LOG.info("maintain: {}", result);
    return result;
  }

  /** Returns nothing if the table has failed, is not Delta's, or there is no time for it. */
  private <T> Optional<T> attempt(String table, Function<DeltaInternals, T> work) {
    Guard.checkInterrupt();
    if (failures.containsKey(table) || !hasTimeFor(table)) {
      return Optional.empty();
    }
    try {
      return Optional.of(database.withLatest(table, work));
    } catch (OtherKindOfTable e) {
      LOG.debug("Passing over {}, which is not a Delta table", table);
    } catch (Exception e) {
      Guard.rethrowCancellation(e);
      // The message may quote a row.
      LOG.warn("{} failed with {}. Going on with the other tables.", table, e.getClass().getName());
      failures.put(table, e);
    }
    return Optional.empty();
  }

  private boolean hasTimeFor(String table) {
    boolean isUp = budget.filter(allowed -> elapsed().compareTo(allowed) >= 0).isPresent();
    if (isUp) {
      unfinished.add(table);
    }
    return !isUp;
  }

  private Duration elapsed() {
    return Duration.ofNanos(System.nanoTime() - started);
  }
}
