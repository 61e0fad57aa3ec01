package dev.tuned.internal.join;

import java.util.function.Function;

/** A value for each side of a join. */
record Both<T>(T left, T right) {
  static <T> Both<T> of(Function<Side, T> value) {
    return new Both<>(value.apply(Side.LEFT), value.apply(Side.RIGHT));
  }

  T on(Side side) {
    return side == Side.LEFT ? left : right;
  }
}
