package dev.tuned.internal.kryo;

import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.util.Utils;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Stands in for an object that Java's serializer would refuse, as the bytes of Spark's own Kryo.
 * Jobs that were written for Tuned 0.1.0, which sent everything through Kryo, may have such
 * objects.
 */
final class Unserializable implements Serializable {
  private static final long serialVersionUID = 1;
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  /** Spark's Kryo takes milliseconds to set up, and holds on to the classes of one loader. */
  private static final ThreadLocal<Carrier> CARRIER = new ThreadLocal<>();

  private final byte[] bytes;

  private record Carrier(ClassLoader loader, SerializerInstance kryo) {}

  private Unserializable(Object value) throws NotSerializableException {
    try {
      bytes = kryo().serialize(value, ANY).array();
    } catch (RuntimeException e) {
      NotSerializableException refusal = new NotSerializableException(value.getClass().getName());
      refusal.initCause(e);
      throw refusal;
    }
  }

  /** Returns a stream of Java's serializer that takes such objects too. */
  static ObjectOutputStream acceptedBy(OutputStream target) throws IOException {
    return new ObjectOutputStream(target) {
      {
        enableReplaceObject(true);
      }

      @Override
      protected Object replaceObject(Object value) throws IOException {
        return value == null || value instanceof Serializable ? value : new Unserializable(value);
      }
    };
  }

  private Object readResolve() {
    return kryo().deserialize(ByteBuffer.wrap(bytes), ANY);
  }

  @SuppressWarnings("ReferenceEquality") // Class loaders have no other equality.
  private static SerializerInstance kryo() {
    ClassLoader loader = Utils.getContextOrSparkClassLoader();
    Carrier carrier = CARRIER.get();
    if (carrier == null || carrier.loader() != loader) {
      SparkConf conf =
          new SparkConf(false)
              .set("spark.kryo.registrator", LenientRegistrator.class.getName())
              .set("spark.kryoserializer.buffer.max", "2047m");
      carrier = new Carrier(loader, new KryoSerializer(conf).newInstance());
      CARRIER.set(carrier);
    }
    return carrier.kryo();
  }
}
