package dev.tuned.samples;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import dev.tuned.diagnose.Diagnosis;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs {@link OrdersJob} on a generated shop, and shows what Tuned decided and found. */
@Command(name = "Demo", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class Demo implements Callable<Integer> {
  @Option(names = "--scale", description = "Size of the input: 1 has 1.5 million orders.")
  private double scale = 3;

  private final Path folder = Path.of("target", "demo").toAbsolutePath();
  private final long start = System.nanoTime();

  private Demo() {}

  /** Runs the demo, which replaces {@code target/demo}. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Demo()).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    FileUtils.deleteDirectory(folder.toFile());
    String input = folder.resolve("input").toString();
    String output = folder.resolve("output").toString();

    step("Starting Spark");
    SparkSession spark =
        TunedDelta.session()
            .appName("orders")
            .config("spark.ui.enabled", false)
            .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
            .nativeEngine()
            .getOrCreate();
    boolean loaded = spark.conf().get("spark.plugins", "").contains("Comet");
    step(loaded ? "Running on the native engine" : "Running on Spark's own engine");
    step(String.format(Locale.ROOT, "Generating %,.0f orders", 1_500_000 * scale));
    Shop.generate(spark, input, scale);

    step("Joining, summarising, writing and Z-ordering");
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      OrdersJob.run(input, output);
      step("Done");
      System.out.println(diagnosis.report());
      diagnosis.report().writeHtml(folder.resolve("report.html"));
    }
    spark.read().parquet(output + "/by-region").sort("region").show();
    System.out.println("The report is in " + folder.resolve("report.html"));
    spark.stop();
    return 0;
  }

  private void step(String what) {
    System.out.printf(Locale.ROOT, "[%3.0f s] %s%n", (System.nanoTime() - start) / 1e9, what);
  }
}
