package dev.tuned.decision;

/** What a helper chose and why. Decisions are immutable, and hold no row values and no secrets. */
public interface Decision {
  /** Returns the call that decided, such as {@code saltedJoin}. */
  String helper();

  /** Returns the choice in a few words, such as {@code ISOLATE}. */
  String choice();

  /** Returns the measurements that led to the choice, as a clause. */
  String reason();

  /** Returns the decision in one line. */
  default String summary() {
    return (helper() + ": " + choice() + ", because " + reason()).replaceAll("\\R|\\p{Cntrl}", " ");
  }
}
