package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Output;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import org.apache.spark.serializer.SerializationStream;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/**
 * Writes objects with Kryo, each after a tag, up to the first that Kryo cannot carry exactly. From
 * there on the stream is Java's. An object is never split between the two, so that its shared
 * references stay shared, and a stream of unusual objects costs what it costs in plain Spark.
 */
final class WritingStream extends SerializationStream {
  /** The tag of an object that may refer to earlier ones. Java's streams start with neither tag. */
  static final int NEXT = 1;

  /** The tag of an object before which the earlier ones are forgotten. */
  static final int NEXT_AFTER_RESET = 2;

  static final int BUFFER_BYTES = 4096;

  private final OutputStream target;
  private final Output output;
  private final ExactKryo kryo;
  private final int resetInterval;
  private @Nullable ObjectOutputStream java;
  private int sinceReset;

  WritingStream(OutputStream target, ClassLoader loader, int resetInterval) {
    this.target = target;
    this.resetInterval = resetInterval;
    output = new Output(new Unflushed(target), BUFFER_BYTES);
    kryo = new ExactKryo(loader);
  }

  @Override
  public <T> SerializationStream writeObject(T value, ClassTag<T> tag) {
    boolean reset = resetInterval > 0 && sinceReset == resetInterval;
    sinceReset = reset ? 1 : sinceReset + 1;
    try {
      if (java == null && writeWithKryo(value, reset)) {
        return this;
      }
      if (java == null) {
        output.flush();
        kryo.forgetObjects();
        java = Unserializable.acceptedBy(target);
      } else if (reset) {
        java.reset();
      }
      java.writeObject(value);
      return this;
    } catch (IOException | KryoException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  private boolean writeWithKryo(@Nullable Object value, boolean reset) {
    if (reset) {
      kryo.forgetObjects();
    }
    if (!kryo.carries(value)) {
      return false;
    }
    output.writeByte(reset ? NEXT_AFTER_RESET : NEXT);
    kryo.writeClassAndObject(output, value);
    return true;
  }

  @Override
  public void flush() {
    try {
      drain().flush();
    } catch (IOException | KryoException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  @Override
  public void close() {
    try {
      drain().close();
    } catch (IOException | KryoException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  /** Hands over what Kryo has buffered, and returns the stream that is now written to. */
  private OutputStream drain() {
    if (output.position() > 0) {
      output.flush();
    }
    return java == null ? target : java;
  }

  /** Kryo flushes its target with each full buffer, which would cut compression blocks short. */
  private static final class Unflushed extends FilterOutputStream {
    Unflushed(OutputStream target) {
      super(target);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      out.write(bytes, offset, length);
    }

    @Override
    public void flush() {}
  }
}
