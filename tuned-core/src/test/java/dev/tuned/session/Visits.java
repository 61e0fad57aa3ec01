package dev.tuned.session;

import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.List;

/** A stream's state. Saved bytes name this class and follow its fields, so neither may change. */
public final class Visits {
  long count = 3;
  Timestamp last = new Timestamp(1_700_000_000_123L);
  List<String> pages = new ArrayList<>(List.of("home", "cart"));
  Object tags = new scala.Tuple2<>("new", 1);

  @Override
  public String toString() {
    return count + " " + last.toInstant() + " " + pages + " " + tags;
  }
}
