package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.Serializable;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.objenesis.instantiator.ObjectInstantiator;
import org.objenesis.instantiator.sun.SunReflectionFactorySerializationInstantiator;

/**
 * A record, bean, tuple or case class that leaves its serialization to Java's defaults. Kryo's own
 * field serializer differs from those defaults, so this one follows them: it skips the fields of a
 * superclass that is not {@code Serializable} and runs that class's constructor, runs no other
 * constructor but a record's, and keeps the fields that the compiler added.
 */
final class FieldsType extends ExactType {
  private final Field[] fields;

  /** For each field, its type if that is primitive. Such a field needs no class in the stream. */
  private final @Nullable ExactType[] primitives;

  private final Factory factory;

  private interface Factory {
    Object create(Object[] values) throws ReflectiveOperationException;
  }

  private FieldsType(List<Field> fields, Factory factory) {
    this.fields = fields.toArray(Field[]::new);
    this.factory = factory;
    primitives =
        fields.stream()
            .map(Field::getType)
            .map(type -> type.isPrimitive() ? ValueType.of(type).orElseThrow() : null)
            .toArray(ExactType[]::new);
    AccessibleObject.setAccessible(this.fields, true);
  }

  static Optional<ExactType> of(Class<?> type) {
    try {
      if (!followsDefaults(type)) {
        return Optional.empty();
      }
      return Optional.of(type.isRecord() ? ofRecord(type) : ofClass(type));
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      // The class is closed to reflection, or has no fit constructor. Java's way will tell.
      return Optional.empty();
    }
  }

  private static boolean followsDefaults(Class<?> type) {
    return Serializable.class.isAssignableFrom(type)
        && !type.isHidden()
        && !Proxy.isProxyClass(type)
        && !Hooks.in(type)
        && Hooks.hierarchy(type)
            .flatMap(each -> Arrays.stream(each.getDeclaredFields()))
            .noneMatch(field -> field.getName().equals("serialPersistentFields"));
  }

  private static FieldsType ofRecord(Class<?> type) throws ReflectiveOperationException {
    List<Field> fields = new ArrayList<>();
    for (RecordComponent component : type.getRecordComponents()) {
      fields.add(type.getDeclaredField(component.getName()));
    }
    Constructor<?> canonical =
        type.getDeclaredConstructor(fields.stream().map(Field::getType).toArray(Class<?>[]::new));
    canonical.setAccessible(true);
    return new FieldsType(fields, canonical::newInstance);
  }

  private static FieldsType ofClass(Class<?> type) {
    List<Field> fields =
        Hooks.hierarchy(type)
            .filter(Serializable.class::isAssignableFrom)
            .flatMap(each -> Arrays.stream(each.getDeclaredFields()))
            .filter(field -> (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0)
            .sorted(Comparator.comparing(Field::getName))
            .toList();
    ObjectInstantiator<?> blank = new SunReflectionFactorySerializationInstantiator<>(type);
    return new FieldsType(
        fields,
        values -> {
          Object instance = blank.newInstance();
          for (int index = 0; index < values.length; index++) {
            fields.get(index).set(instance, values[index]);
          }
          return instance;
        });
  }

  static Object get(Field accessible, Object target) {
    try {
      return accessible.get(target);
    } catch (IllegalAccessException e) {
      throw new KryoException(e);
    }
  }

  @Override
  boolean carries(Object value, Predicate<@Nullable Object> carriesPart) {
    for (int index = 0; index < fields.length; index++) {
      if (primitives[index] == null && !carriesPart.test(get(fields[index], value))) {
        return false;
      }
    }
    return true;
  }

  @Override
  public void write(Kryo kryo, Output output, Object value) {
    for (int index = 0; index < fields.length; index++) {
      ExactType primitive = primitives[index];
      if (primitive == null) {
        kryo.writeClassAndObject(output, get(fields[index], value));
      } else {
        primitive.write(kryo, output, get(fields[index], value));
      }
    }
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<Object> type) {
    Object[] values = new Object[fields.length];
    for (int index = 0; index < values.length; index++) {
      ExactType primitive = primitives[index];
      values[index] =
          primitive == null
              ? kryo.readClassAndObject(input)
              : primitive.read(kryo, input, Object.class);
    }
    try {
      return factory.create(values);
    } catch (ReflectiveOperationException e) {
      throw new KryoException("Cannot rebuild an instance of " + type.getName(), e);
    }
  }
}
