package dev.tuned.internal.plan;

import java.util.Set;
import org.apache.hadoop.fs.Path;

/** Tells the file systems on which each look at a file is a slow request that is paid for. */
public final class ObjectStores {
  private static final Set<String> SCHEMES =
      Set.of("s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs", "oss", "obs", "cosn");

  private ObjectStores() {}

  public static boolean hold(Path path) {
    String scheme = path.toUri().getScheme();
    return scheme != null && SCHEMES.contains(scheme);
  }

  /** Returns whether a recursive listing comes in pages of files, however many folders it spans. */
  public static boolean listFlat(Path path) {
    return "s3a".equals(path.toUri().getScheme());
  }
}
