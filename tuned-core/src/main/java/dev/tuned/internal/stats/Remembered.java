package dev.tuned.internal.stats;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.runtime.Guard;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;

/**
 * What has been measured of files, for as long as they are the same files. Each query resolves its
 * tables anew, so a measurement goes by the files and by the shape of the scan, and not by the
 * plan's identity. Whatever is remembered chooses between plans, and must never prove one to be
 * safe.
 */
final class Remembered {
  private static final Cache<Key, Object> MEASUREMENTS =
      CacheBuilder.newBuilder().maximumSize(1024).build();

  /** It holds no plan and no table, which would keep a session alive. */
  record Key(Object question, HashCode files, List<List<Expression>> operators) {}

  private Remembered() {}

  /**
   * Returns the earlier answer to a question about the scan, or else measures.
   *
   * @param question tells apart the measurements of one scan
   */
  @SuppressWarnings("unchecked")
  static <T> Optional<T> of(Scan scan, Object question, Supplier<Optional<T>> measure) {
    Optional<Key> key = keyOf(scan, question);
    Optional<T> earlier = key.map(it -> (T) MEASUREMENTS.getIfPresent(it));
    if (earlier.isPresent()) {
      return earlier;
    }
    Optional<T> measured = measure.get();
    key.ifPresent(it -> measured.ifPresent(answer -> MEASUREMENTS.put(it, answer)));
    return measured;
  }

  /** Returns what stays equal for as long as the scan reads the same files in the same way. */
  static Optional<Key> keyOf(Scan scan, Object question) {
    List<LogicalPlan> nodes = Plans.nodes(scan.plan());
    List<LogicalPlan> operators = nodes.subList(0, nodes.size() - 1);
    if (!operators.stream().allMatch(it -> it instanceof Filter || it instanceof Project)) {
      return Optional.empty();
    }
    return Guard.attempt("listing files", () -> versionOf(scan))
        .flatMap(it -> it)
        .map(
            files ->
                new Key(question, files, operators.stream().map(Remembered::byPosition).toList()));
  }

  private static Optional<HashCode> versionOf(Scan scan) {
    return Plans.filesOf(scan.leaf())
        .flatMap(table -> Listing.of(scan).map(listing -> versionOf(table, listing)))
        .or(
            () ->
                IcebergTables.version(scan.leaf())
                    .map(it -> it + scan.sourceSchema().catalogString())
                    .map(Hashing.murmur3_128()::hashUnencodedChars));
  }

  private static HashCode versionOf(HadoopFsRelation table, Listing listing) {
    return Hashing.murmur3_128()
        .hashUnencodedChars(
            table.fileFormat().getClass().getName()
                + table.options().toList()
                + table.schema().catalogString()
                + listing.version());
  }

  private static List<Expression> byPosition(LogicalPlan operator) {
    List<Attribute> input = Plans.output(Plans.children(operator).get(0));
    return Plans.expressions(operator).stream()
        .map(
            it ->
                Expressions.bound(it instanceof Alias alias ? alias.child() : it, input)
                    .canonicalized())
        .toList();
  }
}
