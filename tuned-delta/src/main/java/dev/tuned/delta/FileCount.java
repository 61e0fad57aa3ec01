package dev.tuned.delta;

import dev.tuned.size.DataSize;

/**
 * A number of files and their size together.
 *
 * @param files how many there are
 * @param size their bytes on storage
 */
public record FileCount(long files, DataSize size) {
  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public static final FileCount NONE = of(0, 0);

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public static FileCount of(long files, long bytes) {
    return new FileCount(files, DataSize.ofBytes(bytes));
  }

  /** Returns the size in bytes. */
  public long bytes() {
    return size.bytes();
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public FileCount plus(FileCount other) {
    return of(files + other.files, bytes() + other.bytes());
  }

  /** Returns text such as {@code 12 files (1.5 GB)}. */
  @Override
  public String toString() {
    return files + (files == 1 ? " file (" : " files (") + size + ")";
  }
}
