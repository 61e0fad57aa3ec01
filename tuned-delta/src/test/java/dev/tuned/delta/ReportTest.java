package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import org.junit.jupiter.api.Test;

class ReportTest {
  @Test
  void aReportOnAnOptimizeHoldsNoPartitionValue() {
    TestTable table =
        TestTable.empty()
            .write(TestTable.rows(0, 30, "0").selectExpr("x", "y", "'ann.smith' owner"), "owner");
    try (Diagnosis diagnosis = Tuned.diagnose(SPARK)) {
      table.tuned().optimize().where("owner = 'ann.smith'").zOrderBy("x", "y").execute();
      Report report = diagnosis.report();

      assertThat(report.stages())
          .extracting(StageSummary::description)
          .contains("Delta: Optimizing files");
      assertThat(report + report.toJson() + report.toHtml()).doesNotContain("smith");
    }
  }
}
