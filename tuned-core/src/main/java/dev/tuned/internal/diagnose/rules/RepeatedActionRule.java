package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Repeats;
import java.util.List;
import java.util.stream.Stream;

/** One line ran the same short query many times, as a {@code count()} in a loop does. */
final class RepeatedActionRule extends FindingRule {
  private static final int MANY = 20;
  private static final long MAX_MEAN_MILLIS = 10_000;

  RepeatedActionRule() {
    super("repeated-action", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.repeats().stream()
        .filter(
            repeat -> repeat.count() >= MANY && repeat.millis() / repeat.count() <= MAX_MEAN_MILLIS)
        // With neither, these may be any jobs of a library's.
        .filter(repeat -> !repeat.codeLine().isEmpty() || !repeat.label().isEmpty())
        .map(this::finding);
  }

  private Finding finding(Repeats.Repeat repeat) {
    long each = repeat.millis() / repeat.count();
    return finding(
            repeat.codeLine(),
            List.of(),
            repeat.millis() - each,
            Words.format(
                "The same %s ran %,d times, in %s each. Every one is planned and scheduled afresh.",
                repeat.call().isEmpty() ? "action" : repeat.call(),
                repeat.count(),
                Words.time(each)),
            repeat.call().startsWith("write.")
                ? "Write once, with partitionBy on the column that the loop goes over."
                : "Do the loop's work in one query: groupBy the column that the loop goes over, or join its values as a table.")
        .in(repeat.label());
  }
}
