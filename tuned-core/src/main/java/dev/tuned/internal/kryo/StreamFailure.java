package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.KryoException;
import java.io.IOException;
import org.apache.spark.unsafe.Platform;

/** Spark acts on the class of a stream's exception, so it must get an IOException unwrapped. */
final class StreamFailure {
  private StreamFailure() {}

  /** Never returns. The result lets a caller write {@code throw}. */
  static AssertionError rethrow(Exception failure) {
    boolean wrapped = failure instanceof KryoException && failure.getCause() instanceof IOException;
    Platform.throwException(wrapped ? failure.getCause() : failure);
    return new AssertionError(failure);
  }
}
