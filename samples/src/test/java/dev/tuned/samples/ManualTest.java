package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ManualTest {
  private static final Path PROJECT = Path.of("..", "..");
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?s)```java\n(.*?)```");
  private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)#]+)");

  static Stream<Path> pages() {
    return Stream.concat(Stream.of(PROJECT.resolve("README.md")), files("docs", "md"));
  }

  private static Stream<Path> files(String folder, String extension) {
    return FileUtils.listFiles(PROJECT.resolve(folder).toFile(), new String[] {extension}, true)
        .stream()
        .map(File::toPath);
  }

  private static Stream<String> matches(Pattern pattern, Path page) throws IOException {
    return pattern.matcher(Files.readString(page)).results().map(match -> match.group(1));
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyExampleIsCompiledCode(Path page) throws IOException {
    StringBuilder sources = new StringBuilder();
    for (Path source : files("samples/src/main/java", "java").toList()) {
      sources.append(Files.readString(source).replaceAll("\\s", ""));
    }

    assertThat(
            matches(JAVA_BLOCK, page)
                .filter(block -> sources.indexOf(block.replaceAll("\\s", "")) < 0))
        .isEmpty();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkLeadsToAFile(Path page) throws IOException {
    assertThat(matches(LOCAL_LINK, page).map(page::resolveSibling).filter(Files::notExists))
        .isEmpty();
  }
}
