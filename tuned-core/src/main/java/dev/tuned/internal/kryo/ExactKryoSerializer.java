package dev.tuned.internal.kryo;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Launch;
import dev.tuned.internal.runtime.Switches;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInput;
import java.io.ObjectOutput;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.ByteBufferInputStream;
import org.apache.spark.util.ByteBufferOutputStream;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/**
 * Gives a job the objects that Java's serializer would, but uses Kryo for the types that it is
 * known to carry exactly.
 *
 * <p>An executor makes its serializer before it fetches the application's jars, so on a cluster it
 * must never be told of this class. The driver's instance therefore takes its own name out of the
 * context's settings, and writes only Java's format, in which results and broadcasts travel. A
 * shuffle is different: Spark sends the driver's serializer along with the tasks, by when the jars
 * have arrived. That copy uses Kryo. With a local master, everything does.
 *
 * <p>It extends {@link JavaSerializer} because {@code parallelize} picks its format by that class,
 * and the driver must pick as the executors do. Like that class, it does not let Spark relocate
 * serialized objects, so Spark also picks the same shuffle writers.
 */
public final class ExactKryoSerializer extends JavaSerializer {
  /** The setting that names Spark's serializer. */
  public static final String KEY = "spark.serializer";

  private static final long serialVersionUID = 1;

  private final boolean isCopy;
  private final boolean readersKnowKryo;

  /** What to send with a shuffle instead of this, if the executors cannot have Tuned's jar. */
  private final transient @Nullable JavaSerializer substitute;

  private int resetInterval;
  private volatile boolean enabled = true;

  /** For Spark to call as a context starts, with that context's own settings. */
  public ExactKryoSerializer(SparkConf conf) {
    super(conf);
    isCopy = false;
    readersKnowKryo = conf.get("spark.master", "local").matches("local(\\[.*)?");
    resetInterval = conf.getInt("spark.serializer.objectStreamReset", 100);
    substitute = readersKnowKryo || shipsJars(conf) ? null : new JavaSerializer(conf);
    if (!readersKnowKryo) {
      conf.remove(KEY);
    }
  }

  /** For the copy that arrives with a task. */
  public ExactKryoSerializer() {
    super(new SparkConf(false));
    isCopy = true;
    readersKnowKryo = true;
    substitute = null;
  }

  /** A server or an IDE may run a driver that sends its executors no code at all. */
  private static boolean shipsJars(SparkConf conf) {
    return Launch.wasSubmitted()
        || !conf.get("spark.jars", "").isBlank()
        || !conf.get("spark.executor.extraClassPath", "").isBlank();
  }

  private Object writeReplace() {
    return substitute == null ? this : substitute;
  }

  @Override
  public void writeExternal(ObjectOutput output) {
    super.writeExternal(output);
    try {
      output.writeInt(resetInterval);
      output.writeBoolean(isEnabled());
    } catch (IOException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  @Override
  public void readExternal(ObjectInput input) {
    super.readExternal(input);
    try {
      resetInterval = input.readInt();
      enabled = input.readBoolean();
    } catch (IOException e) {
      throw StreamFailure.rethrow(e);
    }
  }

  @Override
  public SerializerInstance newInstance() {
    if (!readersKnowKryo) {
      return super.newInstance();
    }
    ClassLoader loader =
        defaultClassLoader().isDefined()
            ? defaultClassLoader().get()
            : Utils.getContextOrSparkClassLoader();
    return new Instance(super.newInstance(), loader, isEnabled());
  }

  /**
   * A task sees no session, so it goes by what the driver saw as it sent the stage. Both formats
   * are always read, so the switch may change between the stages of one shuffle.
   */
  private boolean isEnabled() {
    if (!isCopy && TaskContext.get() == null) {
      enabled =
          Configuration.liveSession()
              .flatMap(spark -> Guard.attempt("reading the switch", () -> isEnabledIn(spark)))
              .orElse(true);
    }
    return enabled;
  }

  /** Asking for a setting would build the session's SQL state, which a job of RDDs never needs. */
  private static boolean isEnabledIn(SparkSession spark) throws ReflectiveOperationException {
    boolean mayBeSet = isInitialized(spark, "conf") || isInitialized(spark, "sessionState");
    return !mayBeSet || Switches.isEnabled(spark);
  }

  private static boolean isInitialized(SparkSession spark, String lazyValue)
      throws ReflectiveOperationException {
    Field field = spark.getClass().getDeclaredField(lazyValue);
    field.setAccessible(true);
    return field.get(spark) != null;
  }

  private final class Instance extends SerializerInstance {
    private final SerializerInstance java;
    private final ClassLoader loader;
    private final boolean writesKryo;

    Instance(SerializerInstance java, ClassLoader loader, boolean writesKryo) {
      this.java = java;
      this.loader = loader;
      this.writesKryo = writesKryo;
    }

    @Override
    public SerializationStream serializeStream(OutputStream target) {
      return writesKryo
          ? new WritingStream(target, loader, resetInterval)
          : java.serializeStream(target);
    }

    @Override
    public DeserializationStream deserializeStream(InputStream source) {
      return new ReadingStream(source, loader);
    }

    @Override
    public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
      ByteBufferOutputStream bytes = new ByteBufferOutputStream();
      serializeStream(bytes).writeObject(value, type).close();
      return bytes.toByteBuffer();
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
      return deserialize(bytes, loader, type);
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassLoader classes, ClassTag<T> type) {
      return new ReadingStream(new ByteBufferInputStream(bytes), classes).readObject(type);
    }
  }
}
