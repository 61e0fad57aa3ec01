package dev.tuned.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.tuned.Tuned;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.testing.Logs;
import dev.tuned.testing.TestSpark;
import java.util.List;
import org.apache.logging.log4j.Level;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LiveSessionTest {
  private static final String ADVISORY = "spark.sql.adaptive.advisoryPartitionSizeInBytes";

  @BeforeEach
  @AfterEach
  void stopSpark() {
    TestSpark.stop();
    Configuration.liveContext().ifPresent(SparkContext::stop);
  }

  @Test
  void aLiveSessionGetsWhatCanApplyAndOneWarningForTheRest() {
    SparkSession plain = TestSpark.session();
    assertThatIllegalStateException()
        .isThrownBy(Tuned.session().strict()::getOrCreate)
        .withMessageContaining("spark.serializer");
    assertThat(plain.conf().contains(ADVISORY)).isFalse();

    List<String> warnings =
        Logs.of(Level.WARN, () -> assertThat(Tuned.session().getOrCreate()).isSameAs(plain));

    assertThat(warnings)
        .singleElement()
        .asString()
        .contains("spark.serializer", "spark.sql.extensions")
        .doesNotContain("spark.memory.fraction", "spark.master", ADVISORY);
    assertThat(plain.conf().get(ADVISORY)).isEqualTo("64m");
    assertThat(plain.conf().get("spark.sql.shuffle.partitions")).isEqualTo("8");
    assertThat(Tuned.session().explain().setting("spark.serializer").orElseThrow().tookEffect())
        .isFalse();
  }

  @Test
  void aLiveContextIsReportedToo() {
    SparkContext context = new SparkContext(new SparkConf().setMaster("local").setAppName("own"));

    List<String> warnings =
        Logs.of(
            Level.WARN,
            () -> assertThat(Tuned.session().getOrCreate().sparkContext()).isSameAs(context));

    assertThat(warnings).singleElement().asString().contains("spark.serializer");
  }

  @Test
  void askingTwiceIsQuiet() {
    SparkSession first = Tuned.session().appName("twice").getOrCreate();

    assertThat(first.sparkContext().master()).isEqualTo("local[*]");
    assertThat(Tuned.session().appName("twice").strict().getOrCreate()).isSameAs(first);
    assertThat(Tuned.session().explain().setting("spark.serializer").orElseThrow().origin())
        .isEqualTo(Setting.Origin.TEMPLATE);
  }

  @Test
  void askingAgainWhileSwitchedOffBringsNoTemplateBack() {
    SparkSession spark = Tuned.session().getOrCreate();
    spark.conf().set("spark.tuned.enabled", false);
    assertThat(spark.range(2).count()).isEqualTo(2);

    assertThat(Tuned.session().getOrCreate().conf().get("spark.sql.shuffle.partitions"))
        .isEqualTo("200");
  }
}
