package dev.tuned.internal.events;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.runtime.Guard;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.jspecify.annotations.Nullable;

/** Names tables and folders. It never gives a host, a credential or a partition's value. */
public final class SourceNames {
  private static final Pattern FOLDER = Pattern.compile("(?:[\\p{L}_][\\p{L}\\p{N}_ .-]*)?");
  private static final String TABLE = "(?:[\\w`]+\\.)*`?([\\p{L}\\p{N}_]+)`?";

  /** The scan of an RDD has the RDD's name in that place, and no catalog before it. */
  private static final Pattern SCANNED_TABLE =
      Pattern.compile(
          "(?:\\w+Scan (?:\\w+ )?|Scan (?!ExistingRDD)\\w+ (?=.*\\..*\\.))" + TABLE + " ?");

  private static final Pattern WRITTEN_TABLE =
      Pattern.compile(
          "(?:\\w+TableAsSelect [\\w.$@]+,|Execute InsertIntoHiveTable) " + TABLE + ", ");
  private static final Pattern WRITTEN_PATH =
      Pattern.compile(
          "(?:Execute InsertIntoHadoopFsRelationCommand |\\w+ DeltaTableV2\\([^,]*,)([^,]+),");
  private static final Pattern SAVED_PATH =
      Pattern.compile("DeltaDataSource@\\w+, .*?\\bpath(?:=| -> )([^,\\])]+)");

  private SourceNames() {}

  /** Skips folders such as {@code day=3}, {@code 2024-01-05} or an address, which are values. */
  public static String ofFolder(@Nullable Path root, boolean oneOfMany) {
    Path path = root != null && oneOfMany ? root.getParent() : root;
    while (path != null
        && (path.toUri().getPath().contains("=") || !FOLDER.matcher(path.getName()).matches())) {
      path = path.getParent();
    }
    return path == null || path.getName().isEmpty() ? "files" : path.getName();
  }

  /** Returns the table in a node's name, such as {@code Scan parquet shop.orders}. */
  public static Optional<String> scannedBy(String nodeName) {
    return Optional.of(SCANNED_TABLE.matcher(nodeName))
        .filter(name -> nodeName.contains(".") && name.matches())
        .map(name -> name.group(1));
  }

  /** Returns the table or folder that a command writes, or nothing. */
  static String writtenBy(SparkPlanInfo plan, String explanation) {
    SparkPlanInfo command =
        plan.nodeName().equals("AdaptiveSparkPlan")
            ? Getter.PLAN_INFO_CHILDREN.of(plan).get(0)
            : plan;
    Matcher table = WRITTEN_TABLE.matcher(command.simpleString());
    if (table.lookingAt()) {
      return table.group(1);
    }
    boolean saved = command.nodeName().endsWith("SaveIntoDataSourceCommand");
    Matcher path =
        saved ? SAVED_PATH.matcher(explanation) : WRITTEN_PATH.matcher(command.simpleString());
    return (saved ? path.find() : path.lookingAt()) ? ofFolder(path.group(1), false) : "";
  }

  /** Names a path that a plan's text has. */
  public static String ofFolder(String path, boolean oneOfMany) {
    return Guard.attempt("naming a folder", () -> ofFolder(new Path(path), oneOfMany))
        .orElse("files");
  }
}
