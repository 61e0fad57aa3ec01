package dev.tuned.delta;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The state of a database's Delta tables. Both maps go by a table's name within the database.
 *
 * @param tables the tables that could be measured
 * @param failures why the others could not
 */
public record DatabaseHealth(Map<String, TableHealth> tables, Map<String, Exception> failures) {
  /** Copies the maps, in the order of the names. */
  public DatabaseHealth {
    tables = Collections.unmodifiableMap(new TreeMap<>(tables));
    failures = Collections.unmodifiableMap(new TreeMap<>(failures));
  }

  /** Returns each table's files and advice, and the kind of each failure. */
  @Override
  public String toString() {
    List<String> lines = new ArrayList<>();
    tables.forEach(
        (name, health) -> {
          lines.add(name + ": " + health.files());
          health.advice().forEach(advice -> lines.add("  " + advice));
        });
    failures.forEach((name, cause) -> lines.add(name + ": " + cause.getClass().getSimpleName()));
    return lines.isEmpty() ? "No Delta tables." : String.join("\n", lines);
  }
}
