package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaDeserializationStream;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/** Reads what a {@link WritingStream} wrote, and so also any stream of Java's serializer. */
final class ReadingStream extends DeserializationStream {
  private final InputStream source;
  private final ClassLoader loader;
  private final Input input;
  private @Nullable ExactKryo kryo;
  private @Nullable DeserializationStream java;

  ReadingStream(InputStream source, ClassLoader loader) {
    this.source = source;
    this.loader = loader;
    input = new Input(source, WritingStream.BUFFER_BYTES);
  }

  @Override
  public <T> T readObject(ClassTag<T> type) {
    try {
      if (java == null) {
        int tag = input.read();
        if (tag == WritingStream.NEXT || tag == WritingStream.NEXT_AFTER_RESET) {
          @SuppressWarnings("unchecked")
          T value = (T) readWithKryo(tag == WritingStream.NEXT_AFTER_RESET);
          return value;
        }
        if (tag < 0) {
          throw new EOFException();
        }
        kryo = null;
        java = new JavaDeserializationStream(fromLastByte(), loader);
      }
      return java.readObject(type);
    } catch (EOFException | KryoException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  private Object readWithKryo(boolean reset) {
    if (kryo == null) {
      kryo = new ExactKryo(loader);
    }
    if (reset) {
      kryo.forgetObjects();
    }
    return kryo.readClassAndObject(input);
  }

  private InputStream fromLastByte() {
    int start = input.position() - 1;
    return new SequenceInputStream(
        new ByteArrayInputStream(input.getBuffer(), start, input.limit() - start), source);
  }

  @Override
  public void close() {
    try {
      source.close();
    } catch (IOException e) {
      throw StreamFailure.rethrow(e);
    }
  }
}
