package dev.tuned.internal.session;

import static dev.tuned.session.Setting.template;

import dev.tuned.internal.kryo.ExactKryoSerializer;
import dev.tuned.session.KryoDefaults;
import dev.tuned.session.Setting;
import java.util.List;
import org.apache.spark.util.Utils;

/**
 * The part of the template that chooses the serializer for RDDs. It sets no {@code spark.kryo.*}
 * key, because {@code Encoders.kryo} reads those, and the bytes that it saves must be Spark's own.
 */
final class KryoSettings {
  private static final String SERIALIZER = ExactKryoSerializer.class.getName();

  private KryoSettings() {}

  static List<Setting> settings(Settings given) {
    if (given.all().stream().anyMatch(KryoSettings::isTheJobsOwn)) {
      return List.of();
    }
    Setting serializer =
        template(
            ExactKryoSerializer.KEY,
            SERIALIZER,
            "Kryo for the types that it carries exactly, and Java's serializer for the rest.");
    return List.of(
        Utils.classIsLoadable(SERIALIZER)
            ? serializer
            : serializer.blockedBy("Spark cannot load Tuned's classes; pass its jar with --jars"),
        template(
            "spark.kryoserializer.buffer.max",
            "2047m",
            "The buffer of Spark's own Kryo grows on demand, and its 64 MB limit fails large"
                + " values."));
  }

  private static boolean isTheJobsOwn(Setting setting) {
    String value = setting.value().strip();
    return switch (setting.key()) {
      case ExactKryoSerializer.KEY -> !value.equals(SERIALIZER);
      case "spark.kryo.registrator" -> !value.equals(KryoDefaults.class.getName());
      default -> setting.key().startsWith("spark.kryo.");
    };
  }
}
