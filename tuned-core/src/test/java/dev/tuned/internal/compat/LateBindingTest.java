package dev.tuned.internal.compat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Everything that is bound by name is there in this Spark. */
class LateBindingTest {
  private static <T> Stream<T> constants(Class<T> type) {
    return Stream.of(type.getFields())
        .map(field -> assertDoesNotThrow(() -> type.cast(field.get(null))));
  }

  private static Stream<Method> methods(Class<?> owner, String name) {
    return Stream.of(owner.getMethods()).filter(method -> method.getName().equals(name));
  }

  @Test
  void everyGetterReturnsAScalaCollection() {
    assertThat(constants(Getter.class))
        .isNotEmpty()
        .allSatisfy(
            getter ->
                assertThat(methods(getter.owner(), getter.name()))
                    .anyMatch(
                        it ->
                            it.getParameterCount() == 0
                                && scala.collection.Iterable.class.isAssignableFrom(
                                    it.getReturnType())));
  }

  @Test
  void everyCaseClassCanBeBuilt() {
    assertThat(constants(CaseClass.class))
        .isNotEmpty()
        .allMatch(it -> Members.has(Members.object(it.type().getName()), "apply"));
  }

  @ParameterizedTest
  @EnumSource(Field.class)
  void everyFieldCanBeReplaced(Field field) {
    assertThat(methods(field.owner, "copy").flatMap(copy -> Stream.of(copy.getParameters())))
        .anyMatch(parameter -> parameter.getName().equals(field.field));
  }

  /** Delta's, Iceberg's and Comet's methods are called by the tests that have those jars. */
  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.MATCH_NONE,
      names = {"DELTA_.*", "ICEBERG_.*", "COMET_.*"})
  void everyCallHasItsMethod(Call call) {
    assumeTrue(Configuration.sparkAndScalaVersion().compareTo(call.since) >= 0);

    assertThat(methods(Members.type(call.owner).orElseThrow(), call.method)).isNotEmpty();
  }
}
