package dev.tuned.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class OtherJvmTest {
  @Test
  void aJvmWithoutSparksFlagsGetsThemReadyToPaste() throws IOException {
    assertThat(ChildJvm.run(List.of(), Start.class))
        .containsOnlyOnce("--add-opens=java.base/sun.nio.ch=ALL-UNNAMED")
        .doesNotContain("IllegalAccessError");
  }

  static final class Start {
    public static void main(String[] arguments) {
      Tuned.session().getOrCreate().stop();
    }
  }
}
