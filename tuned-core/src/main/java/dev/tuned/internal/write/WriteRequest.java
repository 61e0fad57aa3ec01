package dev.tuned.internal.write;

import dev.tuned.internal.runtime.Decisions;
import dev.tuned.partition.WritePlan;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What a call of {@code Tuned.write} asks of {@link SizedWrites}. Spark plans a write on the thread
 * that makes it, so the request travels with the thread, and no table stores it among its options.
 */
public final class WriteRequest {
  public static final DataSize DEFAULT_TARGET = DataSize.ofMegabytes(128);

  private static final ThreadLocal<WriteRequest> OPEN = new ThreadLocal<>();

  /**
   * One of the Dataset's columns.
   *
   * @param position present where the table takes columns by position, and so renames them
   */
  public record OrderColumn(String name, OptionalInt position) {}

  /**
   * The layout that is asked for.
   *
   * @param target the size of a file, if the caller has chosen one
   * @param sortBy if any, the Dataset ends in a sort by them, which the rule replaces
   */
  public record Options(
      Optional<DataSize> target, List<OrderColumn> sortBy, List<OrderColumn> zOrderBy) {
    static final Options NONE = new Options(Optional.empty(), List.of(), List.of());
  }

  private final Options options;
  private @Nullable WritePlan answer;
  private @Nullable IllegalArgumentException refusal;

  public WriteRequest(Options options) {
    this.options = options;
  }

  /** Runs the write, and returns the rule's decision, unless the write never reached the rule. */
  public Optional<WritePlan> during(Runnable write) {
    OPEN.set(this);
    try {
      write.run();
    } finally {
      OPEN.remove();
    }
    return Optional.ofNullable(answer);
  }

  static Optional<WriteRequest> current() {
    return Optional.ofNullable(OPEN.get());
  }

  Options options() {
    return options;
  }

  void answer(Step step) {
    if (refusal == null) {
      answer = Decisions.announce(step.asWritePlan());
    }
  }

  /** Has this thread's request fail with this message, before anything is written. */
  static void refuse(String problemAndRemedy) {
    current().orElseThrow().refusal = new IllegalArgumentException(problemAndRemedy);
  }

  static boolean isRefused() {
    return current().filter(request -> request.refusal != null).isPresent();
  }

  void throwIfRefused() {
    if (refusal != null) {
      throw refusal;
    }
  }
}
