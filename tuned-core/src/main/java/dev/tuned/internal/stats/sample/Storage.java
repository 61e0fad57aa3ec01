package dev.tuned.internal.stats.sample;

/** How a source keeps its rows. */
public enum Storage {
  /** Parquet, ORC, Delta or Iceberg: metadata gives the rows, and a column can be read alone. */
  COLUMNAR_FILES,
  /** CSV, JSON and the like, where every read parses whole rows. */
  ROW_FILES,
  /** A cache that has been filled. */
  CACHE,
  /** A range, local rows, or an RDD that is held in memory. */
  MEMORY
}
