package dev.tuned.internal.diagnose.record;

import dev.tuned.internal.diagnose.Owner;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Counts the statements that one line ran again and again. A history forgets just such ones. */
public final class Repeats {
  private static final int MAX_KINDS = 1_000;

  /** The least recently run comes first. */
  private final Map<List<Object>, Repeat> byKind = new LinkedHashMap<>(16, 0.75f, true);

  /** Statements that differ only in their literals. */
  public record Repeat(String codeLine, String call, String label, int count, long millis) {
    private Repeat plus(Repeat other) {
      return new Repeat(codeLine, call, label, count + other.count, millis + other.millis);
    }
  }

  void add(RecordedStatement statement) {
    if (statement.isStreaming()
        || statement.actions().stream().noneMatch(RecordedAction::isOnUsersRows)) {
      return;
    }
    int plan =
        statement
            .actionsOf(Owner.USER)
            .flatMap(action -> action.outline().operators().stream())
            .map(operator -> List.of(operator.name(), operator.keys(), operator.functions()))
            .toList()
            .hashCode();
    byKind.merge(
        List.of(statement.codeLine(), statement.call(), statement.label().hashCode(), plan),
        new Repeat(
            statement.codeLine(), statement.call(), statement.label(), 1, statement.millis()),
        Repeat::plus);
    if (byKind.size() > MAX_KINDS) {
      byKind.entrySet().stream()
          .min(Comparator.comparingInt(kind -> kind.getValue().count))
          .ifPresent(rarest -> byKind.remove(rarest.getKey()));
    }
  }

  List<Repeat> all() {
    return List.copyOf(byKind.values());
  }
}
