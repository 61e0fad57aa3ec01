package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;

/** Writes a record's fields, and reads them back through its canonical constructor. */
final class RecordSerializer extends Serializer<Object> {
  private final Field[] fields;
  private final Constructor<?> constructor;

  RecordSerializer(Class<?> type) {
    RecordComponent[] components = type.getRecordComponents();
    Class<?>[] types = new Class<?>[components.length];
    fields = new Field[components.length];
    try {
      for (int index = 0; index < components.length; index++) {
        types[index] = components[index].getType();
        fields[index] = type.getDeclaredField(components[index].getName());
      }
      constructor = type.getDeclaredConstructor(types);
    } catch (ReflectiveOperationException e) {
      throw new KryoException(e);
    }
    AccessibleObject.setAccessible(fields, true);
    constructor.setAccessible(true);
  }

  @Override
  public void write(Kryo kryo, Output output, Object value) {
    try {
      for (Field field : fields) {
        kryo.writeClassAndObject(output, field.get(value));
      }
    } catch (IllegalAccessException e) {
      throw new KryoException(e);
    }
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<Object> type) {
    Object[] values = new Object[fields.length];
    for (int index = 0; index < values.length; index++) {
      values[index] = kryo.readClassAndObject(input);
    }
    try {
      return constructor.newInstance(values);
    } catch (ReflectiveOperationException e) {
      throw new KryoException(e);
    }
  }
}
