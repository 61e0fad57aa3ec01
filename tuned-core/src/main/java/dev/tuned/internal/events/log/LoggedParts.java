package dev.tuned.internal.events.log;

import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QueryOutline.Part;
import dev.tuned.internal.events.ScanSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the costly parts of a logged plan, and its widest projection. A log has the plan only after
 * Spark has pruned it, so two parts are equal only if their consumers need the same of them.
 */
final class LoggedParts {
  private static final int MAX_PARTS = 100;
  private static final Pattern ID =
      Pattern.compile("#\\d+|plan_id=\\d+|@\\p{XDigit}+|^\\w+(QueryStage|Codegen) .*");
  private static final Pattern MORE_FIELDS = Pattern.compile("\\.\\.\\. (\\d{1,9}) more fields]$");

  private final List<Part> parts = new ArrayList<>();
  private int computedColumns;

  LoggedParts(LoggedNode plan) {
    collect(plan);
  }

  List<Part> parts() {
    return List.copyOf(parts);
  }

  int computedColumns() {
    return computedColumns;
  }

  static String withoutIds(String text) {
    return ID.matcher(text).replaceAll("");
  }

  private Part collect(LoggedNode node) {
    if (node.inputs().isEmpty() || node.name().equals("InMemoryTableScan")) {
      int source = Optional.ofNullable(node.source()).map(ScanSource::identity).orElse(0);
      return new Part(node.leafHash(), List.of(), Set.of(source));
    }
    if (node.name().equals("Project") && node.text().contains(" AS ")) {
      int width =
          PlanText.listAfter("[", node.text()).size()
              + PlanText.find(MORE_FIELDS, node.text()).map(Integer::valueOf).orElse(1)
              - 1;
      computedColumns = Math.max(computedColumns, width);
    }
    List<Part> inputs = node.inputs().stream().map(this::collect).toList();
    List<String> own = costlyWork(node);
    Part part =
        new Part(
            Objects.hash(withoutIds(node.text()), inputs.stream().map(Part::identity).toList()),
            Stream.concat(inputs.stream().flatMap(input -> input.work().stream()), own.stream())
                .distinct()
                .toList(),
            inputs.stream().flatMap(input -> input.sources().stream()).collect(Collectors.toSet()));
    if (!own.isEmpty() && parts.size() < MAX_PARTS) {
      parts.add(part);
    }
    return part;
  }

  /** A sort in a physical plan is mostly Spark's own, for a join or a window. */
  private static List<String> costlyWork(LoggedNode node) {
    String operator = node.name().replaceFirst(".*(Join|Aggregate)$", "$1");
    return QueryOutline.isCostly(operator) && !operator.equals("Sort")
        ? List.of(operator)
        : node.udfs();
  }
}
