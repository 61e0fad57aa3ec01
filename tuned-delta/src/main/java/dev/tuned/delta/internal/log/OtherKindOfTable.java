package dev.tuned.delta.internal.log;

/** Says that a name stands for a view, or for a table that is not Delta's. */
public final class OtherKindOfTable extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  OtherKindOfTable(String message) {
    super(message);
  }
}
