package dev.tuned.delta;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.LogFiles;
import org.junit.jupiter.api.Test;

class LayeringTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .importUrl(TunedDelta.class.getProtectionDomain().getCodeSource().getLocation());

  private static final String[] RULES = {
    "dev.tuned.delta.internal",
    "dev.tuned.delta.internal.merge",
    "dev.tuned.delta.internal.scan",
    "dev.tuned.delta.internal.state"
  };

  @Test
  void usesNoFeatureOfCoreButThroughItsPublicApi() {
    noClasses()
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("dev.tuned.internal..", "dev.tuned.shaded..", "com.google..")
                .and(
                    not(
                        resideInAnyPackage(
                            "dev.tuned.internal.compat",
                            "dev.tuned.internal.plan",
                            "dev.tuned.internal.runtime"))))
        .check(MAIN);
  }

  @Test
  void onlyTheRulesAndTwoClassesTouchDeltasInternalsCatalystAndScala() {
    noClasses()
        .that()
        .resideOutsideOfPackages(RULES)
        .and()
        .doNotBelongToAnyOf(DeltaInternals.class, LogFiles.class)
        .should()
        .dependOnClassesThat(
            resideInAnyPackage(
                "scala..",
                "org.apache.spark.sql.delta..",
                "org.apache.spark.sql.catalyst..",
                "org.apache.spark.sql.execution..",
                "org.apache.spark.sql.internal.."))
        .check(MAIN);
  }
}
