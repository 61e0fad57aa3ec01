package dev.tuned;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LayeringTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("/shaded/"))
          .importPackages("dev.tuned");
  private static final String[] INTERNALS = {
    "scala..", "org.apache.spark.sql.catalyst..", "org.apache.spark.sql.execution.."
  };

  /** A feature's public builders and results count as one with the code behind them. */
  private static final Map<String, String> FEATURE_OF =
      Map.of("partition", "write", "cache", "reuse");

  /** From the bottom up. A package may use those before it, and no other. */
  private static final List<String> ORDER =
      List.of(
          "size",
          "decision",
          "compat",
          "runtime",
          "plan",
          "stats",
          "cost",
          "events",
          "kryo",
          "comet",
          "scan",
          "aggregate",
          "join",
          "write",
          "reuse",
          "diagnose",
          "internal",
          "session",
          "");

  private static int layerOf(JavaClass type) {
    String name =
        type.getPackageName()
            .replaceFirst("^dev\\.tuned\\.?(internal\\.)?", "")
            .replaceFirst("\\..*", "");
    String layer = FEATURE_OF.getOrDefault(name, name);
    assertThat(ORDER).contains(layer);
    return ORDER.indexOf(layer);
  }

  private static boolean isInternal(JavaClass type) {
    return type.getPackageName().startsWith("dev.tuned.internal");
  }

  @Test
  void importsPointDown() {
    assertThat(
            MAIN.stream()
                .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                .filter(use -> MAIN.contain(use.getTargetClass().getName()))
                .filter(use -> layerOf(use.getTargetClass()) > layerOf(use.getOriginClass())))
        .isEmpty();
  }

  @Test
  void internalPackagesFormNoCircle() {
    slices().matching("dev.tuned.internal.(**)").should().beFreeOfCycles().check(MAIN);
  }

  @Test
  void onlyInternalPackagesTouchCatalystAndScala() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.tuned.internal..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(INTERNALS)
        .check(MAIN);
  }

  /**
   * The serializer reflects on the job's classes, which is another matter than binding to Spark's.
   */
  @Test
  void onlyCompatBindsByName() {
    noClasses()
        .that()
        .resideOutsideOfPackages("dev.tuned.internal.compat", "dev.tuned.internal.kryo")
        .should()
        .callMethodWhere(
            target(nameMatching("forName|get(Declared)?(Method|Field)s?"))
                .and(target(owner(equivalentTo(Class.class)))))
        .check(MAIN);
  }

  @Test
  void publicSignaturesNameNoInternalType() {
    var internal =
        resideInAnyPackage(INTERNALS)
            .or(resideInAnyPackage("dev.tuned.shaded..", "com.google..", "dev.tuned.internal.."));
    assertThat(
            MAIN.stream()
                .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(type -> !isInternal(type))
                .map(JavaClass::getCodeUnits)
                .flatMap(units -> units.stream())
                .filter(unit -> unit.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(unit -> unit.getAllInvolvedRawTypes().stream().anyMatch(internal)))
        .isEmpty();
  }
}
