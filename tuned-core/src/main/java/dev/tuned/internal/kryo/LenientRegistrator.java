package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.serializers.CollectionSerializer;
import com.esotericsoftware.kryo.serializers.DefaultSerializers.KryoSerializableSerializer;
import com.esotericsoftware.kryo.serializers.DefaultSerializers.TreeMapSerializer;
import com.esotericsoftware.kryo.serializers.DefaultSerializers.TreeSetSerializer;
import com.esotericsoftware.kryo.serializers.FieldSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import com.esotericsoftware.kryo.serializers.MapSerializer;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.serializer.KryoRegistrator;

/**
 * Lets Spark's Kryo carry records, read-only collections and classes with serialization hooks,
 * though not always exactly. Tuned 0.1.0 put it in the template, so users hold saved bytes that
 * depend on what it registers, in which order, and with which serializers. None of that may change.
 */
public final class LenientRegistrator implements KryoRegistrator {
  private static final Set<Class<?>> REFILLABLE =
      Set.of(
          ArrayDeque.class,
          ArrayList.class,
          ConcurrentHashMap.class,
          HashMap.class,
          HashSet.class,
          LinkedHashMap.class,
          LinkedHashSet.class,
          LinkedList.class,
          TreeMap.class,
          TreeSet.class);

  /** For Spark to call. */
  public LenientRegistrator() {}

  @Override
  public void registerClasses(Kryo kryo) {
    kryo.addDefaultSerializer(KryoSerializable.class, KryoSerializableSerializer.class);
    kryo.addDefaultSerializer(Collection.class, (owner, type) -> forContainer(type));
    kryo.addDefaultSerializer(Map.class, (owner, type) -> forContainer(type));
    kryo.setDefaultSerializer(LenientRegistrator::forObject);
    ReadOnlySerializer.register(kryo);
  }

  private static Serializer<?> forObject(Kryo kryo, Class<?> type) {
    if (type.isRecord() && !Hooks.in(type)) {
      return new RecordSerializer(type);
    }
    boolean closedToReflection = type.getModule().isNamed();
    return leavesToJava(type) && (closedToReflection || Hooks.in(type))
        ? new JavaSerializer()
        : new FieldSerializer<>(kryo, type);
  }

  private static Serializer<?> forContainer(Class<?> type) {
    if (leavesToJava(type) && !REFILLABLE.contains(type)) {
      return new JavaSerializer();
    }
    if (Map.class.isAssignableFrom(type)) {
      return TreeMap.class.isAssignableFrom(type) ? new TreeMapSerializer() : new MapSerializer();
    }
    return TreeSet.class.isAssignableFrom(type)
        ? new TreeSetSerializer()
        : new CollectionSerializer();
  }

  /** Spark's and Scala's own classes are made to work with Kryo. */
  private static boolean leavesToJava(Class<?> type) {
    return Serializable.class.isAssignableFrom(type)
        && !type.getName().startsWith("org.apache.spark.")
        && !type.getName().startsWith("scala.");
  }
}
