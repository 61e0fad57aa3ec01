package dev.tuned.internal.reuse;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.reuse.reads.PlanCost;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PayoffTest {
  private static final Payoff ROOMY = Payoff.ofPackedRows(1e12);

  @Test
  void moreUsesJustifyAWiderCopy() {
    assertThat(ROOMY.pays(join(3, 400), uses(2, 400))).isTrue();
    assertThat(ROOMY.pays(join(40, 400), uses(2, 400))).isFalse();
    assertThat(ROOMY.pays(join(40, 400), uses(9, 400))).isTrue();
    assertThat(ROOMY.pays(join(1, 1e6), uses(1, 1e6))).isFalse();
  }

  @Test
  void goingToDiskTakesMoreToPay() {
    assertThat(ROOMY.pays(join(10, 400), uses(2, 400))).isTrue();
    assertThat(Payoff.ofPackedRows(0).pays(join(10, 400), uses(2, 400))).isFalse();
  }

  @Test
  void aWatcherTakesALargerRiskAsUsesMountUp() {
    PlanCost wide = join(30, 1500);
    assertThat(ROOMY.isWorthTheRisk(wide, 500, 500, 500)).isFalse();
    assertThat(ROOMY.isWorthTheRisk(wide, 2500, 2500, 500)).isTrue();
    assertThat(ROOMY.isWorthTheRisk(wide, 1e6, 1e6, 100)).as("reading is no faster").isFalse();
  }

  private static PlanCost join(double cells, double work) {
    return new PlanCost(1, cells, 0, work, 0, Set.of("a join"));
  }

  private static List<Double> uses(int count, double work) {
    return Collections.nCopies(count, work);
  }
}
