package dev.tuned.delta.internal.scan;

import dev.tuned.delta.internal.scan.FileBounds.Bounds;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A column's values, cut into ranges at each file's minimum and maximum. Any number of keys then
 * comes down to one bit for each range, and a stray key costs only the files that may hold it.
 *
 * <p>The odd ranges are the bounds themselves, and the even ones lie between them.
 */
final class KeyRanges implements Serializable {
  /** Where the keys are in this much of the table, skipping the rest is not worth finding out. */
  private static final double MOST_OF_THE_TABLE = 0.9;

  private static final long serialVersionUID = 1;

  private final byte[][] cuts;
  private final int[] firstRange;
  private final int[] lastRange;
  private final long[] bytes;
  private final long allBytes;

  /** Takes the bounds and the size of each file. */
  KeyRanges(List<Bounds> files, long[] bytes) {
    TreeSet<byte[]> distinct = new TreeSet<>(Arrays::compareUnsigned);
    for (Bounds file : files) {
      Stream.concat(Stream.ofNullable(file.lower()), Stream.ofNullable(file.upper()))
          .forEach(distinct::add);
    }
    this.cuts = distinct.toArray(byte[][]::new);
    this.firstRange = files.stream().mapToInt(it -> rangeOr(it.lower(), 0)).toArray();
    this.lastRange = files.stream().mapToInt(it -> rangeOr(it.upper(), ranges() - 1)).toArray();
    this.bytes = bytes;
    this.allBytes = Math.max(1, Arrays.stream(bytes).sum());
  }

  private int ranges() {
    return 2 * cuts.length + 1;
  }

  private int rangeOr(byte @Nullable [] key, int ifUnknown) {
    return key == null ? ifUnknown : rangeOf(key);
  }

  private int rangeOf(byte[] key) {
    int found = Arrays.binarySearch(cuts, key, Arrays::compareUnsigned);
    return found >= 0 ? 2 * found + 1 : -2 * (found + 1);
  }

  /**
   * Returns the share of the files that a look-up of one key would open, for a key in the middle of
   * a file. It is 1 where the rows lie in no order.
   */
  double shareForOneKey() {
    long[] files = new long[ranges() + 1];
    for (int file = 0; file < bytes.length; file++) {
      files[firstRange[file]]++;
      files[lastRange[file] + 1]--;
    }
    for (int range = 1; range < files.length; range++) {
      files[range] += files[range - 1];
    }
    return IntStream.range(0, bytes.length)
        .mapToDouble(
            file -> (double) files[(firstRange[file] + lastRange[file]) / 2] / bytes.length)
        .average()
        .orElse(1);
  }

  /**
   * Returns the ranges that hold a key. A null stands for a key that may be anywhere. If most of
   * the table turns out to be needed, this stops reading and returns every range.
   */
  BitSet rangesOf(Iterator<byte @Nullable []> keys) {
    BitSet hit = new BitSet(ranges());
    for (long count = 1; keys.hasNext(); count++) {
      byte[] key = keys.next();
      if (key == null || (Long.bitCount(count) == 1 && isMostOfTheTable(hit))) {
        hit.set(0, ranges());
        break;
      }
      hit.set(rangeOf(key));
    }
    return hit;
  }

  private boolean isMostOfTheTable(BitSet ranges) {
    return filesIn(ranges).mapToLong(file -> bytes[file]).sum() > MOST_OF_THE_TABLE * allBytes;
  }

  /** Returns the positions of the files that may hold a value in one of the ranges. */
  IntStream filesIn(BitSet ranges) {
    int[] hits = ranges.stream().toArray();
    return IntStream.range(0, bytes.length)
        .filter(
            file -> {
              int found = Arrays.binarySearch(hits, firstRange[file]);
              int next = found >= 0 ? found : -found - 1;
              return next < hits.length && hits[next] <= lastRange[file];
            });
  }
}
