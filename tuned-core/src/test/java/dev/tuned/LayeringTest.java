package dev.tuned;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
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

  @Test
  void importsPointDown() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .withOptionalLayers(true)
        .layer("front door")
        .definedBy("dev.tuned")
        .layer("features")
        .definedBy("dev.tuned.(session|join|partition|cache|diagnose)..")
        .layer("measuring")
        .definedBy("dev.tuned.(size|decision)..")
        .layer("internal")
        .definedBy("dev.tuned.internal..")
        .layer("spark")
        .definedBy("dev.tuned.spark..")
        .whereLayer("front door")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("features")
        .mayOnlyBeAccessedByLayers("front door")
        .whereLayer("spark")
        .mayNotAccessAnyLayer()
        .check(MAIN);
  }

  @Test
  void packagesFormNoCircle() {
    slices().matching("dev.tuned.(*)..").should().beFreeOfCycles().check(MAIN);
  }

  @Test
  void onlyInternalPackagesTouchCatalystAndScala() {
    noClasses()
        .that()
        .resideOutsideOfPackages("dev.tuned.spark..", "dev.tuned.internal..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(INTERNALS)
        .check(MAIN);
  }

  @Test
  void publicSignaturesNameNoInternalType() {
    var internal =
        resideInAnyPackage(INTERNALS)
            .or(resideInAnyPackage("dev.tuned.shaded..", "com.google.."))
            .or(resideInAnyPackage("dev.tuned.spark..", "dev.tuned.internal.."));
    assertThat(
            MAIN.stream()
                .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(type -> !type.getPackageName().startsWith("dev.tuned.spark"))
                .filter(type -> !type.getPackageName().startsWith("dev.tuned.internal"))
                .map(JavaClass::getCodeUnits)
                .flatMap(units -> units.stream())
                .filter(unit -> unit.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(unit -> unit.getAllInvolvedRawTypes().stream().anyMatch(internal)))
        .isEmpty();
  }
}
