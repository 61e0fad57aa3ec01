package dev.tuned.samples;

import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.desc;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.Tuned;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Flight delays by state and by hour, from {@code flights-3m.parquet} and {@code airports.csv}. */
@Command(name = "FlightDelays", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class FlightDelays implements Callable<Integer> {
  /** The flights' file: date, delay, distance, origin and destination. */
  public static final String FLIGHTS = "flights-3m.parquet";

  /** The airports' file, with a header that names {@code iata} and {@code state}. */
  public static final String AIRPORTS = "airports.csv";

  @Parameters(description = "The folder that holds " + FLIGHTS + " and " + AIRPORTS + ".")
  private Path input = Path.of("");

  @Option(names = "--output", description = "Where to write.")
  private Path output = Path.of("target", "flights");

  private FlightDelays() {}

  /** Runs the job on the folder that the arguments name. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new FlightDelays()).execute(arguments));
  }

  @Override
  public Integer call() {
    for (String file : List.of(FLIGHTS, AIRPORTS)) {
      if (!Files.exists(input.resolve(file))) {
        System.err.printf("There is no %s in '%s'. Name the folder that holds it.%n", file, input);
        return 2;
      }
    }
    SparkSession spark = Tuned.session().appName("flights").getOrCreate();
    run(spark, input.toString(), output.toString());
    spark.read().parquet(output + "/by-state").sort(desc("flights")).show(10);
    spark.stop();
    return 0;
  }

  /** Returns the flights, with their month and hour. */
  public static Dataset<Row> flights(SparkSession spark, String folder) {
    return spark
        .read()
        .parquet(folder + "/" + FLIGHTS)
        .selectExpr("*", "month(date) AS month", "hour(date) AS hour");
  }

  /** Returns each origin's state. */
  public static Dataset<Row> origins(SparkSession spark, String folder) {
    return spark
        .read()
        .option("header", true)
        .csv(folder + "/" + AIRPORTS)
        .selectExpr("iata AS origin", "state");
  }

  /** Returns the number of flights and their total delay, for each value of the column. */
  public static Dataset<Row> delaysBy(Dataset<Row> flights, String column) {
    return flights.groupBy(column).agg(count("*").as("flights"), sum("delay").as("delay"));
  }

  @SuppressWarnings("try")
  static void run(SparkSession spark, String in, String out) {
    var flights = Tuned.smartRepartition(flights(spark, in));
    var located = Tuned.saltedJoin(flights, origins(spark, in), "origin");
    var byState = delaysBy(located, "state");
    var byHour = delaysBy(located, "hour");
    try (var cache = Tuned.cacheIfReused(located, byState, byHour, located)) {
      Tuned.write(byState).mode("overwrite").parquet(out + "/by-state");
      Tuned.write(byHour).mode("overwrite").parquet(out + "/by-hour");
      Tuned.write(located).mode("overwrite").partitionBy("month").parquet(out + "/flights");
    }
  }
}
