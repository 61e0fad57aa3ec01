package dev.tuned.samples.bench;

import dev.tuned.samples.bench.Suite.Case;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/** A suite at one scale, and its folders. The input is kept from run to run. */
record Workspace(Path root, String name, double scale) {

  Suite suite() {
    return Suites.named(name);
  }

  List<Case> cases() {
    return suite().cases(data(), scratch(), scale);
  }

  Path scratch() {
    return root.resolve(name + "-scratch");
  }

  boolean isGenerated() {
    return Files.exists(marker());
  }

  void generateOnce(SparkSession spark) throws IOException {
    if (!isGenerated()) {
      FileUtils.deleteDirectory(data().toFile());
      suite().generate(spark, Files.createDirectories(data()), scale);
      Files.createFile(marker());
    }
  }

  private Path data() {
    return root.resolve(name + "-" + scale);
  }

  private Path marker() {
    return data().resolve("_GENERATED");
  }
}
