package dev.tuned.delta;

import io.delta.storage.HDFSLogStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** Delta's own log store, which lets a test act between a command's work and its commit. */
public final class InterruptingLogStore extends HDFSLogStore {
  private static final ThreadLocal<Queue<Runnable>> PENDING =
      ThreadLocal.withInitial(ArrayDeque::new);

  public InterruptingLogStore(Configuration hadoop) {
    super(hadoop);
  }

  /** Runs the command, with one interruption just before each of its first commits. */
  static <T> T interrupt(Supplier<T> command, Runnable... interruptions) {
    PENDING.set(new ArrayDeque<>(List.of(interruptions)));
    try {
      return command.get();
    } finally {
      PENDING.remove();
    }
  }

  @Override
  public void write(Path path, Iterator<String> actions, Boolean overwrite, Configuration hadoop)
      throws IOException {
    Queue<Runnable> pending = PENDING.get();
    if (!overwrite && !pending.isEmpty()) {
      PENDING.remove();
      pending.remove().run();
      PENDING.set(pending);
    }
    super.write(path, actions, overwrite, hadoop);
  }
}
