package dev.tuned.internal.write.sink;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileFormat;
import scala.Tuple2;

/** A command that writes the rows of a query to files. */
public interface Sink {
  String MAX_RECORDS = "maxRecordsPerFile";

  /** Returns the analyzed query. */
  LogicalPlan query();

  /** Returns the names of the columns whose values choose a row's directory. */
  List<String> partitionColumns();

  Optional<BucketSpec> buckets();

  /** Returns whether the writer shuffles the rows itself, or reads them more than once. */
  boolean laysOutItself();

  FileFormat format();

  /** Returns the writer's options, whose keys may have any letter case. */
  Map<String, String> options();

  /** Returns whether options that are added reach the writer, and change nothing else. */
  boolean takesOptions();

  /** Returns the same command over another query, with further options if it takes them. */
  LogicalPlan with(LogicalPlan query, Map<String, String> more);

  static Map<String, String> caseless(Object scalaMap) {
    Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (Object entry : Scala.list(scalaMap, Object.class)) {
      if (entry instanceof Tuple2<?, ?> pair && pair._2() != null) {
        options.put((String) pair._1(), (String) pair._2());
      }
    }
    return options;
  }

  /** Returns a copy of the command with more entries in the field that holds its options. */
  static LogicalPlan withOptions(
      LogicalPlan command, Field field, Object scalaMap, Map<String, String> more) {
    if (more.isEmpty()) {
      return command;
    }
    Object all = scalaMap;
    for (var option : more.entrySet()) {
      all = Call.UPDATED.on(all, option.getKey(), option.getValue());
    }
    LogicalPlan copy = field.replaceIn(command, all);
    copy.copyTagsFrom(command);
    return copy;
  }
}
