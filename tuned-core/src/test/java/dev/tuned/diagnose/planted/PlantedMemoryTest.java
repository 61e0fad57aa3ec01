package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.events.JobFeed;
import dev.tuned.testing.ChildJvm;
import dev.tuned.testing.Work;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The jobs that need a small heap. They run in other JVMs, which print their reports as JSON. */
@Tag("slow")
class PlantedMemoryTest {
  private static final String REPORT = "report ";
  private static Map<String, Report> reports;

  @BeforeAll
  static void runOnASmallHeap() throws IOException {
    reports = reportsOf(SmallHeap.class, "700m");
  }

  private static Map<String, Report> reportsOf(Class<?> main, String heap) throws IOException {
    String output = ChildJvm.run(ChildJvm.flagsWithHeap(heap), main);
    assertThat(output).contains("finished");
    Map<String, Report> byName = new HashMap<>();
    output
        .lines()
        .filter(line -> line.startsWith(REPORT))
        .map(line -> line.split(" ", 3))
        .forEach(parts -> byName.put(parts[1], Report.fromJson(parts[2])));
    return byName;
  }

  @ParameterizedTest
  @ValueSource(strings = {"spill", "cache-evicted", "large-broadcast", "driver-memory"})
  void plantedJobDrawsTheFindingAndItsRemedyClearsIt(String rule) {
    assertThat(reports.get(rule).findings(rule)).as("%s", reports.get(rule)).isNotEmpty();
    assertThat(reports.get(rule + "-remedied").findings(rule)).isEmpty();
  }

  @Test
  void heapThatExecutorMemoryNamesEndsTheSpill() throws IOException {
    String remedy = reports.get("spill").findings("executor-memory").get(0).remedy();
    String heap = remedy.replaceFirst(".*-Xmx(\\w+).*", "$1");

    Report after = reportsOf(LargerHeap.class, heap).get("spill");

    assertThat(after.totals().spilled().bytes()).isZero();
    assertThat(after.findings("executor-memory")).isEmpty();
  }

  @Test
  void eventsThatSparkDropsAreReportedAndTheJobIsUnharmed() {
    assertThat(reports.get("dropped").gaps()).anyMatch(gap -> gap.startsWith("Spark dropped"));
  }

  @Test
  void scopeOutlivesItsSession() {
    assertThat(reports.get("stopped").totals().tasks()).isEqualTo(2);
    assertThat(reports.get("stopped").gaps()).isEmpty();
  }

  private static SparkSession.Builder builder() {
    return SparkSession.builder().master("local[2]").config("spark.sql.shuffle.partitions", 2);
  }

  private static void print(String name, SparkSession spark, Runnable job) {
    System.out.println(REPORT + name + " " + live(spark, job).toJson());
  }

  private static void printScope(String name, SparkSession spark, Runnable job) {
    Diagnosis diagnosis = Tuned.diagnose(spark);
    try (diagnosis) {
      job.run();
    }
    System.out.println(REPORT + name + " " + diagnosis.report().toJson());
  }

  /** Returns rows of a kilobyte each. */
  private static Dataset<Row> kilobytes(SparkSession spark, int count, int partitions) {
    return spark
        .range(0, count, 1, partitions)
        .selectExpr("id", "concat(id, repeat('x', 994)) as text");
  }

  private static void sort(SparkSession spark, int partitions) {
    run(kilobytes(spark, 320_000, partitions).sortWithinPartitions(expr("hash(id)")));
  }

  static final class LargerHeap {
    public static void main(String[] arguments) {
      SparkSession spark = builder().getOrCreate();
      print("spill", spark, () -> sort(spark, 2));
      System.out.println("finished");
      System.exit(0);
    }
  }

  static final class SmallHeap {
    public static void main(String[] arguments) {
      try {
        SparkSession spark = builder().getOrCreate();
        print("spill", spark, () -> sort(spark, 2));
        print("spill-remedied", spark, () -> sort(spark, 8));

        print("cache-evicted", spark, () -> cache(spark, 1_000));
        print("cache-evicted-remedied", spark, () -> cache(spark, 10));
        print("driver-memory", spark, () -> serve(spark, true));
        print("driver-memory-remedied", spark, () -> serve(spark, false));
        print("large-broadcast", spark, () -> join(spark, "text"));
        print("large-broadcast-remedied", spark, () -> join(spark, "id"));
        printScope("stopped", spark, () -> countAndStop(spark, 2));
        SparkSession choked =
            builder()
                .config("spark.scheduler.listenerbus.eventqueue.tuned.capacity", 1)
                .getOrCreate();
        printScope("dropped", choked, () -> countWhileTheQueueIsStuck(choked));
        System.out.println("finished");
      } catch (Throwable failure) {
        System.out.println(Throwables.getStackTraceAsString(failure));
      }
      System.exit(0);
    }

    private static void countWhileTheQueueIsStuck(SparkSession spark) {
      CountDownLatch counted = new CountDownLatch(1);
      SparkFirehoseListener stuck =
          new SparkFirehoseListener() {
            @Override
            public void onEvent(SparkListenerEvent event) {
              Uninterruptibles.awaitUninterruptibly(counted);
            }
          };
      spark.sparkContext().listenerBus().addToQueue(stuck, JobFeed.QUEUE);
      assertThat(spark.range(0, 999, 1, 4).javaRDD().count()).isEqualTo(999);
      counted.countDown();
      spark.stop();
    }

    private static void countAndStop(SparkSession spark, int tasks) {
      assertThat(spark.range(0, 999, 1, tasks).javaRDD().count()).isEqualTo(999);
      spark.stop();
    }

    private static JavaRDD<Integer> numbers(SparkSession spark, int count) {
      return JavaSparkContext.fromSparkContext(spark.sparkContext())
          .parallelize(IntStream.range(0, count).boxed().toList(), count);
    }

    private static void cache(SparkSession spark, int kilobytesPerRow) {
      JavaRDD<byte[]> rows = numbers(spark, 40).map(row -> new byte[(kilobytesPerRow * 8) << 10]);
      rows.cache().count();
      rows.count();
      rows.unpersist(true);
    }

    private static void join(SparkSession spark, String column) {
      Dataset<Row> dimension = kilobytes(spark, 90_000, 8).select(col("id").as("k"), col(column));
      run(spark.range(0, 10, 1, 1).toDF("k").join(broadcast(dimension), "k"));
    }

    /** The explicit collections stand in for the days in which the JVM would make its own. */
    private static void serve(SparkSession spark, boolean keepResults) {
      List<byte[]> results = new ArrayList<>();
      for (int request = 0; request < 12; request++) {
        results.addAll(numbers(spark, 2).map(row -> new byte[10 << 20]).collect());
        if (!keepResults) {
          results.clear();
        }
        Work.of(spark, System::gc); // This also waits until the listener has taken its reading.
      }
      assertThat(results).hasSize(keepResults ? 24 : 0);
    }
  }
}
