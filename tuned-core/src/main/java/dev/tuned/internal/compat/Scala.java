package dev.tuned.internal.compat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterable;
import scala.collection.Iterator;
import scala.collection.immutable.$colon$colon;

/** Conversions between Scala's collections and Java's that link under Scala 2.12 and 2.13. */
public final class Scala {
  private static final Object NIL = Members.object("scala.collection.immutable.Nil");

  private Scala() {}

  /** Copies any Scala collection. */
  public static <T> List<T> list(Object collection, Class<T> element) {
    List<T> copy = new ArrayList<>();
    for (Iterator<?> items = ((Iterable<?>) collection).iterator(); items.hasNext(); ) {
      copy.add(element.cast(items.next()));
    }
    return copy;
  }

  /** Copies a Scala map. */
  public static <K, V> Map<K, V> map(Object map, Class<K> key, Class<V> value) {
    return list(map, Object.class).stream()
        .map(entry -> (Tuple2<?, ?>) entry)
        .collect(Collectors.toMap(entry -> key.cast(entry._1()), entry -> value.cast(entry._2())));
  }

  /** Returns a Scala list, which is a {@code Seq} in both versions. */
  @SuppressWarnings("unchecked")
  public static <T> scala.collection.immutable.List<T> seq(List<? extends T> items) {
    var seq = (scala.collection.immutable.List<T>) NIL;
    for (int index = items.size() - 1; index >= 0; index--) {
      seq = new $colon$colon<>(items.get(index), seq);
    }
    return seq;
  }

  @SuppressWarnings("unchecked")
  public static scala.collection.immutable.Map<String, String> immutableMap(
      Map<String, String> entries) {
    var map =
        (scala.collection.immutable.Map<String, String>)
            Members.call(Members.object("scala.collection.immutable.Map"), "empty");
    for (var entry : entries.entrySet()) {
      map =
          (scala.collection.immutable.Map<String, String>)
              Members.call(map, "updated", entry.getKey(), entry.getValue());
    }
    return map;
  }

  public static <T> Optional<T> optional(Option<T> option) {
    return option.isDefined() ? Optional.ofNullable(option.get()) : Optional.empty();
  }

  /** Scala throws checked exceptions, such as AnalysisException, without declaring them. */
  @SuppressWarnings("unchecked")
  public static <E extends Throwable> RuntimeException rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }
}
