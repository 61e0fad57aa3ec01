package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.groupingBy;

import dev.tuned.internal.plan.ObjectStores;
import dev.tuned.internal.runtime.Guard;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;

/**
 * Asks storage for the state of files, with few requests. It lists each of their folders, or on S3
 * the whole tree at once where the folders are many and small.
 */
final class StoredFiles {
  private static final int MIN_FOLDERS_FOR_TREE = 16;

  /**
   * A page has 1,000 files, so a listing that is given up here has added a tenth to the requests.
   */
  private static final long MAX_LISTED_PER_FOLDER = 100;

  private StoredFiles() {}

  /** Returns the status of those files that still exist. */
  static List<FileStatus> statusOf(Set<Path> files, Configuration hadoop) {
    Map<Path, List<Path>> folders = files.stream().collect(groupingBy(Path::getParent));
    long limit = folders.size() * MAX_LISTED_PER_FOLDER;
    return commonAncestor(folders.keySet())
        .filter(ObjectStores::listFlat)
        .filter(root -> folders.size() >= MIN_FOLDERS_FOR_TREE && files.size() <= limit)
        // The caller may be allowed to list only the folders themselves.
        .flatMap(root -> Guard.attempt("listing a tree", () -> inTree(root, files, limit, hadoop)))
        .filter(found -> found.size() == files.size())
        .orElseGet(
            () ->
                folders.values().parallelStream()
                    .flatMap(siblings -> Arrays.stream(inFolder(siblings, hadoop)))
                    .filter(file -> files.contains(file.getPath()))
                    .toList());
  }

  private static Optional<Path> commonAncestor(Set<Path> folders) {
    Optional<Path> ancestor = folders.stream().findFirst();
    for (Path folder : folders) {
      while (ancestor.isPresent() && !isWithin(folder, ancestor.get())) {
        ancestor = ancestor.map(Path::getParent);
      }
    }
    return ancestor;
  }

  private static boolean isWithin(Path path, Path ancestor) {
    return path.equals(ancestor) || (!path.isRoot() && isWithin(path.getParent(), ancestor));
  }

  /** Returns those of the files that are among the first so many of the tree. */
  private static List<FileStatus> inTree(
      Path root, Set<Path> files, long limit, Configuration hadoop) throws IOException {
    List<FileStatus> found = new ArrayList<>();
    var tree = root.getFileSystem(hadoop).listFiles(root, true);
    for (long seen = 0; seen < limit && found.size() < files.size() && tree.hasNext(); seen++) {
      FileStatus file = tree.next();
      if (files.contains(file.getPath())) {
        found.add(file);
      }
    }
    return found;
  }

  private static FileStatus[] inFolder(List<Path> siblings, Configuration hadoop) {
    Path path = siblings.size() == 1 ? siblings.get(0) : siblings.get(0).getParent();
    try {
      return path.getFileSystem(hadoop).listStatus(path);
    } catch (FileNotFoundException removed) {
      return new FileStatus[0];
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
