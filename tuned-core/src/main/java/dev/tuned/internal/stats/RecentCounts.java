package dev.tuned.internal.stats;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.FileSource;
import dev.tuned.internal.stats.sample.Sample;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * What recent samples of files counted, so that the helpers of one job measure the same rows once.
 * It keeps numbers alone: no row, and no plan.
 */
final class RecentCounts {
  private static final Cache<Subject, Counted> RECENT =
      CacheBuilder.newBuilder().maximumSize(256).build();

  /**
   * The rows and columns that a sample is about, as hashes.
   *
   * @param read tells one read of the files from another, which may have other options
   */
  record Subject(Set<ExprId> read, long files, Set<Long> conditions, List<Long> columns) {
    /** Returns nothing unless the plan only filters and projects. */
    static Optional<Subject> of(LogicalPlan plan, LogicalPlan leaf, FileSource files) {
      List<LogicalPlan> nodes = Plans.nodes(plan);
      List<LogicalPlan> operators = nodes.subList(0, nodes.size() - 1);
      if (!operators.stream().allMatch(it -> it instanceof Filter || it instanceof Project)) {
        return Optional.empty();
      }
      Set<Long> conditions =
          operators.stream()
              .flatMap(
                  it ->
                      it instanceof Filter filter
                          ? Expressions.conjuncts(filter.condition()).stream()
                          : Stream.empty())
              .map(Subject::hash)
              .collect(Collectors.toSet());
      List<Long> columns =
          plan.schema().isEmpty()
              ? List.of()
              : Stream.concat(
                      Plans.output(plan).stream(),
                      operators.stream()
                          .filter(Project.class::isInstance)
                          .flatMap(project -> Plans.expressions(project).stream()))
                  .map(Subject::hash)
                  .toList();
      return Optional.of(
          new Subject(Expressions.outputs(leaf), files.version(), conditions, columns));
    }

    /** Spark's own hash is the same for 0 and -1, and its text leaves out most of a long list. */
    private static long hash(Expression expression) {
      return ((long) expression.semanticHash() << 32)
          + expression.canonicalized().toString().hashCode();
    }

    private Subject withoutColumns() {
      return new Subject(read, files, conditions, List.of());
    }
  }

  private record Counted(Budget budget, Sample counts) {}

  private RecentCounts() {}

  /** Returns counts that are as good as a new sample's, unless that is to bring rows. */
  static Optional<Sample> recall(Subject subject, Budget budget) {
    return Optional.ofNullable(RECENT.getIfPresent(subject))
        .filter(earlier -> budget.collectedBytes() == 0)
        .filter(earlier -> earlier.counts.isComplete() || earlier.budget.nearlyCovers(budget))
        .map(Counted::counts);
  }

  /** A sample of any columns also tells how many rows there are. */
  static void remember(Subject subject, Budget budget, Sample sample) {
    Counted counted = new Counted(budget, sample.countsOnly());
    for (Subject key : List.of(subject, subject.withoutColumns())) {
      RECENT
          .asMap()
          .merge(key, counted, (old, fresh) -> old.budget.nearlyCovers(budget) ? old : fresh);
    }
  }
}
