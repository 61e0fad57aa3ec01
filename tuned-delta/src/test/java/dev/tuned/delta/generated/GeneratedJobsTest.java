package dev.tuned.delta.generated;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.tuned.delta.DeltaSpark;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedKeys;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Makes up small jobs, and checks that Tuned gives plain Spark's schema, rows, order and failures.
 *
 * <p>Each job comes from a seed of its own. The system property {@value #SEED} sets the first seed,
 * and {@value #JOBS} how many consecutive ones are run.
 */
@Tag("slow")
class GeneratedJobsTest {
  private static final String SEED = "tuned.generated.seed";
  private static final String JOBS = "tuned.generated.jobs";

  private static final int USUAL_JOBS = 39;

  @TempDir static Path folder;
  private static final Set<String> FIRED = ConcurrentHashMap.newKeySet();
  private static Decisions.Subscription listening;
  private static Sessions sessions;
  private static Sources sources;

  @BeforeAll
  static void writeSources() throws IOException {
    listening = Decisions.listen(decision -> FIRED.add(decision.helper()));
    sessions = new Sessions();
    sources = new Sources(sessions.plain(Map.of()), folder);
  }

  @AfterAll
  static void everyRuleHasFired() {
    SparkSession.setActiveSession(DeltaSpark.SESSION);
    listening.close();
    if (seeds().count() >= USUAL_JOBS) {
      // The rules that need more cores, larger files or the native engine have tests of their own.
      assertThat(FIRED)
          .containsAll(
              EnumSet.complementOf(EnumSet.range(RuleName.FULL_FILES, RuleName.MERGE_SKIPPING))
                  .stream()
                  // Comet adds up decimals by itself.
                  .filter(
                      it -> it != RuleName.DECIMAL_SUMS || !NativePlans.isOn(DeltaSpark.SESSION))
                  .map(RuleName::toString)
                  .toList());
    }
  }

  static LongStream seeds() {
    long first = Long.getLong(SEED, 0);
    return LongStream.range(first, first + Long.getLong(JOBS, USUAL_JOBS));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void tunedGivesWhatPlainSparkGives(long seed) {
    Dice dice = new Dice(seed);
    Map<String, String> settings = Sessions.settings(dice);
    // Tuned rewrites least where a source may change, so half of the jobs have no such source.
    Function<Dice, Query> from = dice.oneIn(2) ? sources::columnar : sources::any;
    Job job = new Helpers(new Operators(from, dice), dice, folder).job(seed);
    assertAlike(job, settings, seed);
  }

  static LongStream rewriteSeeds() {
    return seeds().limit(Long.getLong(JOBS, 2 * Rewritable.SHAPES));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("rewriteSeeds")
  void soDoTheRewrites(long seed) {
    Dice dice = new Dice(seed);
    Map<String, String> settings = Sessions.settings(dice);
    settings.put(TunedKeys.FORCE_APPLY, "true");
    Query query =
        new Operators(dice.oneIn(5) ? sources::any : sources::columnar, dice)
            .query(dice.below(2))
            .then(new Rewritable(dice).step(seed));
    assertAlike(Job.of(query, query), settings, seed);
  }

  private static void assertAlike(Job job, Map<String, String> settings, long seed) {
    String described =
        "Run this job alone with -D%s=%d -D%s=1%n%s%n%s%n"
            .formatted(SEED, seed, JOBS, settings, job.text());

    List<Outcome> plain = job.plain().apply(sessions.plain(settings));
    assertThat(plain).as("The job itself is wrong. %s", described).noneMatch(Outcome::crashed);
    List<Outcome> tuned;
    try {
      tuned = job.tuned().apply(sessions.tuned(settings));
    } catch (Exception e) {
      throw new AssertionError(described, e);
    }

    for (int action = 0; action < plain.size(); action++) {
      Outcome expected = plain.get(action);
      Outcome actual = tuned.get(action);
      if (!actual.equals(expected) && !isLeftToThePlan(job, settings, action, expected, actual)) {
        fail("%sAction %d differs.%n%s", described, action + 1, actual.against(expected));
      }
    }
  }

  /**
   * Whether a job meets a bad row can turn on its plan: Spark skips one side of a join once it sees
   * that the other is empty. A job that fails may therefore succeed with Tuned, if it does so with
   * another plan of plain Spark's. A job that succeeds must never fail.
   */
  private static boolean isLeftToThePlan(
      Job job, Map<String, String> settings, int action, Outcome expected, Outcome actual) {
    return expected.equals(Outcome.BAD_DATA)
        && Sessions.otherPlans(settings).stream()
            .anyMatch(other -> job.plain().apply(sessions.plain(other)).get(action).equals(actual));
  }

  @Test
  void onlyTheTunedSessionsHaveTunedsRulesAndSettings() throws ReflectiveOperationException {
    String setting = "spark.sql.bucketing.coalesceBucketsInJoin.enabled";
    SparkSession plain = sessions.plain(Map.of());
    SparkSession tuned = sessions.tuned(Map.of());

    assertThat(rulesOf(plain)).contains("Delta").doesNotContain("dev.tuned");
    assertThat(rulesOf(tuned)).contains("Delta", "dev.tuned");
    assertThat(plain.conf().get(setting)).isNotEqualTo(tuned.conf().get(setting));
  }

  private static String rulesOf(SparkSession spark) throws ReflectiveOperationException {
    // The type of the result differs between Scala versions, so a direct call would not link.
    Object optimizer = spark.sessionState().optimizer();
    return optimizer.getClass().getMethod("batches").invoke(optimizer).toString();
  }
}
