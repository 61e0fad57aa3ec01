package dev.tuned.internal.events.log;

import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.PlanNode;
import dev.tuned.internal.events.ScanSource;
import dev.tuned.internal.events.SourceNames;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.jspecify.annotations.Nullable;

/** Describes the scans of a logged plan. */
final class LoggedScans {
  private static final Pattern LOCATION =
      Pattern.compile("(?s)(\\w+)(?:\\((\\d+) paths\\))?\\[([^,\\]]*).*");
  private static final Pattern JDBC_QUERIES = Pattern.compile("\\[numPartitions=(\\d{1,9})]");

  private LoggedScans() {}

  static @Nullable ScanSource of(SparkPlanInfo scan, PlanNode node, LoggedColumns columns) {
    if (scan.nodeName().startsWith("Scan JDBCRelation")) {
      return ScanSource.ofDatabase(
          PlanText.find(JDBC_QUERIES, scan.nodeName()).map(Long::valueOf).orElse(-1L));
    }
    Map<String, String> metadata = metadata(scan);
    Matcher location = LOCATION.matcher(metadata.getOrDefault("Location", ""));
    if (!location.matches()) {
      return ScanSource.named(scan.nodeName(), node);
    }
    Optional<String> table = SourceNames.scannedBy(scan.nodeName());
    boolean manyPaths = location.group(2) != null && !location.group(2).equals("1");
    String format = metadata.getOrDefault("Format", "").toLowerCase(Locale.ROOT);
    String schema = metadata.getOrDefault("ReadSchema", "");
    boolean unpruned =
        node.metric("number of partitions read").isPresent()
            && filtered(metadata.getOrDefault("PartitionFilters", ""), columns).isEmpty();
    return new ScanSource(
        (table.isPresent() ? scan.nodeName() : location.group()).hashCode(),
        table.orElseGet(() -> SourceNames.ofFolder(location.group(3), manyPaths)),
        ScanSource.formatOfIndex(location.group(1))
            .orElse(format.matches("\\w+") ? format : "files"),
        node.metric("number of files read").orElse(-1L),
        node.metric("size of files read").orElse(-1L),
        !location.group(3).endsWith(".gz"),
        false,
        // A scan lists every partition column, and reads none of them from the files.
        LoggedColumns.outputOf(scan.simpleString()).stream()
            .filter(
                column ->
                    unpruned
                        && !schema.contains("<" + column + ":")
                        && !schema.contains("," + column + ":"))
            .toList(),
        filtered(metadata.getOrDefault("DataFilters", ""), columns));
  }

  static Map<String, String> metadata(SparkPlanInfo scan) {
    return scan.metadata() == null
        ? Map.of()
        : Scala.map(scan.metadata(), String.class, String.class);
  }

  /** Returns the columns that the user filters by, without the filters that Spark infers. */
  private static List<String> filtered(String filters, LoggedColumns columns) {
    return PlanText.listAfter("[", filters).stream()
        .filter(filter -> !filter.startsWith("isnotnull(") && !filter.startsWith("might_contain("))
        .flatMap(filter -> columns.in(filter).stream())
        .distinct()
        .toList();
  }
}
