package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.DeltaSetup;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SetupTest {
  @Test
  void theSessionKeepsDeltaWhenTunedIsSwitchedOff() {
    SparkConf conf =
        new SparkConf(false)
            .set("spark.tuned.enabled", "false")
            .set("spark.sql.extensions", "com.example.Other");

    TunedDelta.session().applyTo(conf);

    assertThat(conf.get("spark.sql.extensions").split(","))
        .containsExactlyInAnyOrder("com.example.Other", DeltaSetup.EXTENSION);
    assertThat(conf.get(DeltaSetup.CATALOG_KEY)).isEqualTo(DeltaSetup.CATALOG);
  }

  @Test
  void snapshotsAreTunedOnlyOnOneMachine() {
    SparkConf local = TunedDelta.session().master("local[2]").applyTo(new SparkConf(false));
    SparkConf cluster = TunedDelta.session().master("yarn").applyTo(new SparkConf(false));

    assertThat(local.contains(DeltaSettings.SNAPSHOT_PARTITIONS)).isTrue();
    assertThat(cluster.contains(DeltaSettings.SNAPSHOT_PARTITIONS)).isFalse();
  }

  @Test
  void noDeltaJar() throws IOException, ReflectiveOperationException {
    List<URL> jars = new ArrayList<>();
    for (String jar : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (!new File(jar).getName().startsWith("delta-")) {
        jars.add(new File(jar).toURI().toURL());
      }
    }
    try (var loader =
        new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      var session = loader.loadClass(TunedDelta.class.getName()).getMethod("session");

      assertThatCode(() -> session.invoke(null))
          .cause()
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContainingAll("not on the class path", "io.delta:delta-spark_");
    }
  }

  @Test
  void noExtension() {
    SparkConf context = SPARK.sparkContext().conf();
    String extensions = context.get(DeltaSetup.EXTENSIONS_KEY);
    try {
      context.remove(DeltaSetup.EXTENSIONS_KEY);
      SparkSession.clearActiveSession();
      SparkSession.clearDefaultSession();
      SparkSession plain = SparkSession.builder().getOrCreate();

      assertThatIllegalStateException()
          .isThrownBy(() -> TunedDelta.forPath(plain, "any"))
          .withMessageContainingAll("lacks Delta's extension", DeltaSetup.EXTENSION);
    } finally {
      context.set(DeltaSetup.EXTENSIONS_KEY, extensions);
      SparkSession.setDefaultSession(SPARK);
      SparkSession.setActiveSession(SPARK);
    }
  }

  @Test
  void noCatalog() {
    SparkSession session = SPARK.newSession();
    session.conf().unset(DeltaSetup.CATALOG_KEY);

    assertThatIllegalStateException()
        .isThrownBy(() -> TunedDelta.forName(session, "any"))
        .withMessageContainingAll("lacks Delta's catalog", DeltaSetup.CATALOG);
  }

  @ParameterizedTest
  @CsvSource({
    "delta-spark_2.12-3.3.3.jar, 4.1.4, 2.13, delta-spark_4.1_2.13:4.4.1",
    "delta-spark_2.13-3.3.3.jar, 4.1.4, 2.13, delta-spark_4.1_2.13:4.4.1",
    "delta-spark_2.13-4.0.0.jar, 4.1.4, 2.13, delta-spark_4.1_2.13:4.4.1",
    "io.delta_delta-spark_4.1_2.13-4.4.1.jar, 4.2.1, 2.13, delta-spark_4.2_2.13:4.4.1",
    "delta-spark_2.13-3.3.3.jar, 3.5.10, 2.12, delta-spark_2.12:3.3.3",
    "delta-core_2.12-2.4.0.jar, 3.5.10, 2.12, delta-spark_2.12:3.3.3"
  })
  void aDeltaForAnotherSpark(String jar, String spark, String scala, String remedy) {
    assertThatIllegalStateException()
        .isThrownBy(() -> DeltaSetup.checkBuild("file:/jars/" + jar, spark, scala))
        .withMessageContainingAll("built for another Spark", spark, remedy);
  }

  @Test
  void aRepackagedDeltaPasses() {
    assertThatCode(() -> DeltaSetup.checkBuild("file:/jars/job-1.0.jar", "4.1.4", "2.13"))
        .doesNotThrowAnyException();
  }
}
