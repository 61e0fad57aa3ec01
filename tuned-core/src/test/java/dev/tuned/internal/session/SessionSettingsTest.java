package dev.tuned.internal.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.tuned.Tuned;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.session.SessionBuilder;
import dev.tuned.session.Setting;
import dev.tuned.session.Setting.Origin;
import dev.tuned.size.DataSize;
import dev.tuned.testing.Logs;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.logging.log4j.Level;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the builder resolves, with no Spark running. */
class SessionSettingsTest {
  private static final String PARTITIONS = "spark.sql.shuffle.partitions";
  private final Properties original = (Properties) System.getProperties().clone();

  @BeforeEach
  void stopSpark() {
    TestSpark.stop();
  }

  @AfterEach
  void restoreProperties() {
    System.setProperties(original);
  }

  private static Map<String, String> resolved(SessionBuilder builder) {
    return Configuration.entries(builder.applyTo(new SparkConf()));
  }

  @Test
  void theLauncherBeatsTheTemplateAndCodeBeatsBoth() {
    Map<String, String> launcher =
        Map.of(
            "spark.master", "local[3]",
            "spark.sql.shuffle.partitions", "37",
            "spark.io.compression.codec", "zstd",
            "spark.serializer", "org.apache.spark.serializer.JavaSerializer");
    launcher.forEach(System::setProperty);

    assertThat(resolved(Tuned.session())).containsAllEntriesOf(launcher);
    assertThat(Tuned.session().explain().settings())
        .filteredOn(setting -> launcher.containsKey(setting.key()))
        .hasSize(4)
        .allMatch(setting -> setting.origin() == Origin.LAUNCHER && setting.tookEffect());
    assertThat(resolved(Tuned.session().config(PARTITIONS, 5))).containsEntry(PARTITIONS, "5");
  }

  @Test
  void applyToKeepsWhatTheConfHolds() {
    SparkConf conf = new SparkConf().set(PARTITIONS, "7");

    assertThat(Tuned.session().applyTo(conf)).isSameAs(conf);
    assertThat(Configuration.entries(conf))
        .containsEntry(PARTITIONS, "7")
        .containsEntry("spark.master", "local[*]")
        .containsKey("spark.serializer");
  }

  @Test
  void listsAreMerged() {
    System.setProperty("spark.sql.extensions", "a.Launcher, b.Shared");

    assertThat(resolved(Tuned.session().config("spark.sql.extensions", "c.Code,b.Shared")))
        .containsEntry(
            "spark.sql.extensions", "dev.tuned.internal.TunedExtension,a.Launcher,b.Shared,c.Code");
  }

  @Test
  void theSwitchLeavesOnlyWhatTheJobNeeds() {
    System.setProperty("spark.tuned.enabled", " FALSE ");
    SessionBuilder builder =
        Tuned.session().nativeEngine().strict().template("a", "1", "").require("b", "2", "");

    assertThat(resolved(builder))
        .containsEntry("b", "2")
        .containsKey("spark.master")
        .doesNotContainKeys("a", PARTITIONS, "spark.serializer", "spark.plugins");
  }

  @Test
  void theTemplateLeavesMeaningAndExecutorsAlone() {
    assertThat(resolved(Tuned.session().master("yarn")).keySet())
        .isNotEmpty()
        .noneMatch(key -> key.matches("(?i).*(ansi|timeZone|overwriteMode|legacy|executor).*"));
  }

  @Test
  void aMistypedKeyOfTunedsIsNamedWithTheNearest() {
    SessionBuilder builder = Tuned.session().config("spark.tuned.enable", false);

    assertThat(builder.explain().setting("spark.tuned.enable").orElseThrow().toString())
        .contains("NO EFFECT", "the nearest is spark.tuned.enabled");
    assertThat(Logs.of(Level.WARN, () -> resolved(builder)))
        .singleElement()
        .asString()
        .contains("spark.tuned.enable:", "spark.tuned.enabled");
    assertThatIllegalStateException().isThrownBy(() -> resolved(builder.strict()));
    assertThatIllegalStateException()
        .isThrownBy(() -> resolved(Tuned.session().strict().config("Spark.Tuned.Native", true)))
        .withMessageContaining("spark.tuned.native");
    assertThatIllegalStateException()
        .isThrownBy(() -> resolved(Tuned.session().strict().config(TunedKeys.TABLE_LIMIT, "lots")))
        .withMessageContaining("'lots' is no size");
  }

  @Test
  void partitionsAndRuntimeFiltersFollowTheCores() {
    SessionBuilder elastic =
        Tuned.session()
            .master("yarn")
            .config("spark.dynamicAllocation.enabled", true)
            .config("spark.executor.cores", 4);

    assertThat(resolved(Tuned.session().master("local[32]"))).containsEntry(PARTITIONS, "128");
    assertThat(resolved(elastic)).doesNotContainKey(PARTITIONS);
    assertThat(resolved(elastic.config("spark.dynamicAllocation.maxExecutors", 50)))
        .containsEntry(PARTITIONS, "800");
  }

  @Test
  void executorMemoryAddsAQuarter() {
    assertThat(resolved(Tuned.session().master("yarn").executorMemory("8 GB")))
        .containsEntry("spark.executor.memory", "8g")
        .containsEntry("spark.executor.memoryOverhead", "2048m");
  }

  @ParameterizedTest
  @CsvSource({"10, 16, 64g, 29, 5", "3, 8, 32g, 5, 3", "1, 1, 4g, 1, 1", "4, 64, 8g, 11, 3"})
  void executorsFitTheirNodes(int nodes, int cores, String memory, int executors, int coresEach) {
    Map<String, String> settings =
        resolved(Tuned.session().master("yarn").nodes(nodes, cores, memory));
    long each =
        DataSize.parse(settings.get("spark.executor.memory")).bytes()
            + DataSize.parse(settings.get("spark.executor.memoryOverhead")).bytes();
    long whole = DataSize.parse(memory).bytes();

    assertThat(settings)
        .containsEntry("spark.executor.instances", "" + executors)
        .containsEntry("spark.executor.cores", "" + coresEach);
    assertThat(each * ((executors + nodes - 1) / nodes)).isBetween(whole / 2, whole);
  }

  @Test
  void badInputNamesItsValue() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.session().executorMemory("8"))
        .withMessageContaining("8 B");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.session().nodes(0, 4, "8g"))
        .withMessageContaining("0 nodes");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.session().config("spark.tuned.enabled", "off").explain())
        .withMessageContainingAll("spark.tuned.enabled", "'off'");
  }

  @Test
  void secretsAreMasked() {
    String text =
        Tuned.session()
            .config("spark.hadoop.fs.s3a.secret.key", "hunter1")
            .config("spark.hadoop.fs.azure.account.key.store", "hunter2")
            .config("spark.sql.catalog.db.url", "jdbc:postgresql://me:hunter3@db/sales")
            .config("spark.redaction.regex", "pin")
            .config("spark.shop.pin", "hunter4")
            .explain()
            .toString();

    assertThat(text).contains("spark.shop.pin", "KryoSerializer").doesNotContain("hunter");
  }

  @Test
  void driverMemoryComesTooLate() {
    SessionBuilder builder = Tuned.session().config("spark.driver.memory", "17g");

    assertThat(
            builder.explain().setting("spark.driver.memory").orElseThrow().obstacle().orElseThrow())
        .contains("--driver-memory");
    assertThatIllegalStateException().isThrownBy(builder.strict()::getOrCreate);
  }

  @Test
  void aMissingCometNamesTheArtifact() {
    SessionBuilder builder = Tuned.session().nativeEngine();

    assertThat(resolved(builder)).doesNotContainKeys("spark.plugins", "spark.shuffle.manager");
    assertThatIllegalStateException()
        .isThrownBy(builder.strict()::getOrCreate)
        .withMessageContaining("comet-spark-spark" + Configuration.sparkAndScalaVersion());
  }

  @Test
  void aCometForAnotherSparkOrPlatformHasItsOwnRemedy() {
    Set<String> jar =
        Set.of(
            "org/apache/spark/CometPlugin.class",
            "META-INF/maven/org.apache.datafusion/comet-spark-spark4.1_2.13/pom.properties",
            "org/apache/comet/linux/amd64/libcomet.so");

    assertThat(NativeEngine.obstacle(jar::contains, "4.1_2.13", "Linux", "amd64")).isEmpty();
    assertThat(NativeEngine.obstacle(jar::contains, "3.5_2.12", "Linux", "amd64").orElseThrow())
        .contains("another Spark", "comet-spark-spark3.5_2.12");
    assertThat(
            NativeEngine.obstacle(jar::contains, "4.1_2.13", "Mac OS X", "aarch64").orElseThrow())
        .contains("Mac OS X on aarch64");
  }

  @Test
  void theManualGivesEachSettingsValueAndReason() throws IOException {
    Settings settings = new Settings();
    settings.add(Setting.template("spark.master", "local[2]", ""));
    Resources resources = Resources.of(settings);

    assertListed("session.md", Template.settings(settings, resources));
    assertListed("native.md", NativeEngine.settings(resources));
  }

  /** A value that depends on the machine is given in words, and any other as code. */
  private static void assertListed(String page, List<Setting> settings) throws IOException {
    List<String> lines = Files.readAllLines(Path.of("..", "..", "..", "docs", page));
    for (Setting setting : settings) {
      Pattern row =
          Pattern.compile(
              "\\Q| `%s` | \\E(\\Q`%s`\\E|[^`|]+)\\Q | %s |\\E"
                  .formatted(setting.key(), setting.value(), setting.reason()));
      assertThat(lines).as("docs/%s lists %s", page, setting).anyMatch(row.asMatchPredicate());
    }
  }

  @Test
  void anUnknownRuleIsNamedWithTheKnownOnes() {
    assertThatIllegalStateException()
        .isThrownBy(
            () -> resolved(Tuned.session().strict().config(TunedKeys.EXCLUDED, "hashJoin,skew")))
        .withMessageContainingAll("'skew'", "skewJoin");
  }
}
