package dev.tuned.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkNotNull;

import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.RowFiles;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Switches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A snapshot of a Dataset in files of its own. Unlike a cache it has no lineage: its plan is short,
 * and its rows stay as they were whatever happens to the sources.
 *
 * @param <T> the Dataset's element type
 */
public final class Checkpoint<T> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Checkpoint.class);

  private final Dataset<T> snapshot;
  private final Runnable removeFiles;
  private volatile boolean closed;

  private Checkpoint(Dataset<T> snapshot, Runnable removeFiles) {
    this.snapshot = snapshot;
    this.removeFiles = removeFiles;
  }

  /**
   * Computes the Dataset once, now, and writes it to a new folder within the directory. The
   * context's checkpoint directory is neither needed nor changed.
   *
   * <p>While Tuned is switched off, this is Spark's own {@code Dataset.checkpoint()}. That writes
   * to the context's checkpoint directory, and only if there is none to the new folder.
   *
   * @param directory a path or URI that the driver and every executor can reach; it may be new
   * @throws IllegalArgumentException if the Dataset is a stream, or the directory is blank
   * @throws UncheckedIOException if no folder can be made there
   */
  public static <T> Checkpoint<T> of(Dataset<T> dataset, String directory) {
    checkNotNull(dataset, "The Dataset to checkpoint is null. Pass a Dataset.");
    checkArgument(
        !checkNotNull(directory, "The checkpoint directory is null. Give a path or URI.").isBlank(),
        "The checkpoint directory is blank: '%s'. Give a path or URI.",
        directory);
    checkArgument(
        !dataset.isStreaming(),
        "A stream has no snapshot. Checkpoint each batch within foreachBatch instead.");
    if (Sessions.isConnect(dataset.sparkSession())) {
      LOG.warn("On Spark Connect, a checkpoint goes to the server's own checkpoint directory.");
      return new Checkpoint<>(dataset.checkpoint(), () -> {});
    }
    Folder folder = Folder.within(directory, dataset);
    boolean written = false;
    try {
      String path = folder.path().toString();
      Dataset<T> snapshot =
          Switches.isEnabled(dataset.sparkSession())
              ? RowFiles.snapshot(dataset, path)
              : sparksOwn(dataset, path);
      written = true;
      return new Checkpoint<>(snapshot, folder::remove);
    } finally {
      if (!written) {
        folder.remove();
      }
    }
  }

  /** Spark needs a directory for the whole context, so one that has none gets it for this call. */
  private static <T> Dataset<T> sparksOwn(Dataset<T> dataset, String folder) {
    var context = JavaSparkContext.fromSparkContext(dataset.sparkSession().sparkContext());
    synchronized (Checkpoint.class) {
      if (!context.getCheckpointDir().isPresent()) {
        context.setCheckpointDir(folder);
        var lent = context.getCheckpointDir();
        try {
          return dataset.checkpoint();
        } finally {
          if (context.getCheckpointDir().equals(lent)) {
            context.setCheckpointDir(null);
          }
        }
      }
    }
    return dataset.checkpoint();
  }

  /**
   * Returns the snapshot, with the original's columns, types, partitions and order of rows. It can
   * be read until this is closed.
   *
   * @throws IllegalStateException if this has been closed
   */
  public Dataset<T> dataset() {
    if (closed) {
      throw new IllegalStateException(
          "This checkpoint is closed and its files are gone. Read it inside its scope.");
    }
    return snapshot;
  }

  /** Removes this checkpoint's folder and nothing else. A failure is logged and not thrown. */
  @Override
  public void close() {
    closed = true;
    removeFiles.run();
  }

  private record Folder(FileSystem files, Path path) {
    static Folder within(String directory, Dataset<?> dataset) {
      Path path = new Path(new Path(directory), "tuned-checkpoint-" + UUID.randomUUID());
      try {
        FileSystem files =
            path.getFileSystem(dataset.sparkSession().sparkContext().hadoopConfiguration());
        if (!files.mkdirs(path)) {
          throw new IOException("The file system refused.");
        }
        return new Folder(files, files.makeQualified(path));
      } catch (IOException e) {
        Guard.rethrowCancellation(e);
        throw new UncheckedIOException(
            "Cannot make a checkpoint folder in '" + directory + "'. Give a writable directory.",
            e);
      }
    }

    void remove() {
      try {
        if (!files.delete(path, true) && files.exists(path)) {
          throw new IOException("The file system refused.");
        }
      } catch (IOException e) {
        LOG.warn(
            "Could not remove the checkpoint folder {} ({}). Delete it by hand.",
            path,
            e.getClass().getName());
        LOG.debug("Could not remove a checkpoint folder", e);
      }
    }
  }
}
