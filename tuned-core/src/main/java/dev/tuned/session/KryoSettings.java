package dev.tuned.session;

import static dev.tuned.session.Setting.template;

import java.util.List;

/** The part of the template that chooses the serializer for RDDs and broadcast variables. */
final class KryoSettings {
  private KryoSettings() {}

  static List<Setting> settings(Settings given) {
    Setting serializer =
        template(
            "spark.serializer",
            "org.apache.spark.serializer.KryoSerializer",
            "Smaller and quicker than Java's serializer for RDD shuffles and broadcasts.");
    return List.of(
        JvmOptions.obstacleToKryo().map(serializer::blockedBy).orElse(serializer),
        template(
            "spark.kryo.registrator",
            KryoDefaults.class.getName(),
            "Teaches Kryo records, the JDK's read-only collections and Java's serialization hooks."),
        template(
            "spark.kryoserializer.buffer.max",
            "2047m",
            "The buffer grows on demand, and Kryo's usual 64 MB limit fails large results."));
  }
}
