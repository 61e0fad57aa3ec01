package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedStatement;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.List;
import java.util.stream.Stream;

/** A reader went through its files to learn their schema, before any query ran. */
final class SchemaInferenceRule extends FindingRule {
  SchemaInferenceRule() {
    super("schema-inference", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.statements().stream()
        .filter(statement -> statement.call().startsWith("read."))
        .flatMap(
            statement ->
                statement
                    .actionsOf(Owner.USER)
                    .flatMap(action -> action.stages().stream())
                    .filter(stage -> stage.isSubstantial() && !stage.isPartial())
                    .filter(stage -> !stage.summary().description().equals(Labels.LISTING))
                    .map(stage -> finding(statement, stage)));
  }

  private Finding finding(RecordedStatement statement, Stage stage) {
    return finding(
        statement.codeLine(),
        List.of(stage),
        stage.millis(),
        Words.format(
            "%s went through %s only to infer the schema.",
            statement.call(),
            stage.traffic().input() > 0 ? Words.size(stage.traffic().input()) : "its input"),
        "Give the reader the schema, with schema(ddl). dataset.schema().toDDL() prints the one that was inferred.");
  }
}
