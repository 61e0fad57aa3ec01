package dev.tuned.samples.bench;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;

/** A benchmark: generated input, and cases whose arms do the same work in different ways. */
interface Suite {
  /** Writes the input under the folder. It runs once for each scale, in plain Spark. */
  void generate(SparkSession spark, Path data, double scale);

  /** Returns the cases, over what {@link #generate} wrote. Arms may write under scratch. */
  List<Case> cases(Path data, Path scratch, double scale);

  default boolean usesDelta() {
    return false;
  }

  /** One piece of work. Ratios are against the first arm. */
  record Case(String name, List<Arm> arms) {}

  /**
   * One way to do the work.
   *
   * @param setUp untimed, before each run
   * @param run timed; returns the untimed step that works out the answer
   */
  record Arm(
      String name,
      Engine engine,
      Consumer<SparkSession> setUp,
      Function<SparkSession, Answer> run) {

    Arm(String name, Engine engine, Function<SparkSession, Answer> run) {
      this(name, engine, spark -> {}, run);
    }

    /** Each run has a fresh copy of the Delta table, whose log has not been read yet. */
    static Arm onCopy(String name, Path original, Path table, Function<SparkSession, Answer> run) {
      return new Arm(
          name,
          Engine.PLAIN,
          spark -> {
            DeltaLog.clearCache();
            Folders.copy(original, table);
          },
          run);
    }

    /** Lets an arm call Tuned's helpers, where its engine would have Tuned switched off. */
    Arm withHelpers() {
      return new Arm(name, engine == Engine.PLAIN ? Engine.HELPERS : engine, setUp, run);
    }

    /** Returns the arm with settings that hold while it runs. */
    Arm with(Map<String, String> settings) {
      return new Arm(
          name,
          engine,
          setUp,
          spark -> {
            settings.forEach((key, value) -> spark.conf().set(key, value));
            Answer answer = run.apply(spark);
            settings.keySet().forEach(key -> spark.conf().unset(key));
            return answer;
          });
    }
  }

  /** What a run produced. */
  interface Answer {
    /** Returns text that must be the same for every arm of a case. */
    String digest();

    /** Returns any further measurement to show beside the time, such as a count of files. */
    default String note() {
      return "";
    }

    default Answer withNote(Supplier<String> note) {
      Answer answer = this;
      return new Answer() {
        @Override
        public String digest() {
          return answer.digest();
        }

        @Override
        public String note() {
          return note.get();
        }
      };
    }
  }
}
