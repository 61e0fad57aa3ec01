package dev.tuned.session;

import com.esotericsoftware.kryo.Kryo;
import dev.tuned.internal.kryo.LenientRegistrator;
import org.apache.spark.serializer.KryoRegistrator;

/**
 * Reads and writes {@code Encoders.kryo} data as Tuned 0.1.0 did. Its template named this class in
 * {@code spark.kryo.registrator}, which shifts Kryo's class ids, so plain Spark cannot read what
 * was saved then. Name it there, before any registrator of your own, only to read such data.
 */
public final class KryoDefaults implements KryoRegistrator {
  /** For Spark to call. */
  public KryoDefaults() {}

  @Override
  public void registerClasses(Kryo kryo) {
    new LenientRegistrator().registerClasses(kryo);
  }
}
