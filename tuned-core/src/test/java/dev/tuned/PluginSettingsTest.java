package dev.tuned;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.testing.Logs;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class PluginSettingsTest {
  private final SparkConf conf = new SparkConf(false).setMaster("local[8]");

  private List<String> warnings() {
    return Logs.of(Level.WARN, () -> PluginSettings.addTo(conf));
  }

  @Test
  void theApplicationsOwnSettingsStand() {
    conf.set("spark.sql.shuffle.partitions", "7").set("spark.sql.extensions", "a.Own");
    PluginSettings.addTo(conf);

    assertThat(conf.get("spark.sql.shuffle.partitions")).isEqualTo("7");
    assertThat(conf.get("spark.sql.extensions")).contains("TunedExtension").endsWith(",a.Own");
  }

  @Test
  void oneWarningGivesTheFlagsThatEndIt() {
    List<String> warnings = warnings();
    assertThat(warnings).hasSize(1);
    assertThat(conf.contains("spark.serializer")).isFalse();
    assertThat(conf.get("spark.sql.shuffle.partitions")).isEqualTo("32");

    for (String flag : warnings.get(0).replaceFirst(".*?--conf ", "").split(" --conf ", -1)) {
      conf.set(flag.split("=", 2)[0], flag.split("=", 2)[1]);
    }
    assertThat(warnings()).isEmpty();
    assertThat(conf.contains("spark.serializer")).isTrue();
  }

  @Test
  void switchedOffItChangesNothing() {
    Map<String, String> before = Configuration.entries(conf.set("spark.tuned.enabled", "False"));

    assertThat(warnings()).isEmpty();
    assertThat(Configuration.entries(conf)).isEqualTo(before);
  }
}
