package dev.tuned.internal.runtime;

import dev.tuned.decision.Decision;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where helpers announce the decisions that they act on. */
public final class Decisions {
  private static final Logger LOG = LoggerFactory.getLogger(Decisions.class);
  private static final List<Consumer<Decision>> LISTENERS = new CopyOnWriteArrayList<>();

  private Decisions() {}

  /** Logs the decision in one line at INFO, hands it to the listeners, and returns it. */
  public static <D extends Decision> D announce(D decision) {
    LOG.info("{}", decision.summary());
    LISTENERS.forEach(listener -> listener.accept(decision));
    return decision;
  }

  /** Calls the listener, on the thread that decides, for each decision until closed. */
  public static Subscription listen(Consumer<Decision> listener) {
    LISTENERS.add(listener);
    return () -> LISTENERS.remove(listener);
  }

  /** A listener's registration. */
  public interface Subscription extends AutoCloseable {
    @Override
    void close();
  }
}
