package dev.tuned.internal.plan;

import org.apache.spark.sql.execution.datasources.FileIndex;

/** An index that lists only some of another's files, and reads them in the same way. */
public interface NarrowedIndex {
  FileIndex whole();

  /** Returns the index that was there before any narrowing. */
  static FileIndex original(FileIndex index) {
    return index instanceof NarrowedIndex part ? original(part.whole()) : index;
  }
}
