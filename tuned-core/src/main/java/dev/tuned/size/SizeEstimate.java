package dev.tuned.size;

import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * How large a Dataset is. Either figure may be unknown.
 *
 * @param size the size in memory, as Spark's rows: what a broadcast or a sort has to hold
 * @param source where the number of rows came from
 */
public record SizeEstimate(OptionalLong rows, Optional<DataSize> size, Source source) {
  /** Nothing trustworthy could be had cheaply. */
  public static final SizeEstimate UNKNOWN =
      new SizeEstimate(OptionalLong.empty(), Optional.empty(), Source.UNKNOWN);

  /** The evidence behind an estimate, from the firmest to none. */
  public enum Source {
    /** The plan itself: a range or local rows. */
    PLAN,
    /** A cache that has been filled. */
    CACHE,
    /** The footers of Parquet, ORC or Delta files. */
    FOOTERS,
    /** Statistics from the catalog or the connector. */
    STATISTICS,
    /** A bounded sample. */
    SAMPLE,
    /** None. */
    UNKNOWN
  }

  /** Returns whether both figures are known. */
  public boolean isKnown() {
    return rows.isPresent() && size.isPresent();
  }

  @Override
  public String toString() {
    if (rows.isEmpty()) {
      return "unknown";
    }
    return String.format(
        Locale.ROOT,
        "%,d rows, %s in memory (from %s)",
        rows.getAsLong(),
        size.map(DataSize::toString).orElse("an unknown size"),
        source.name().toLowerCase(Locale.ROOT));
  }
}
