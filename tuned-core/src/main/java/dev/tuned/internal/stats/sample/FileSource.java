package dev.tuned.internal.stats.sample;

import com.google.common.base.Suppliers;
import com.google.common.collect.Range;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.ObjectStores;
import dev.tuned.internal.stats.sample.Footers.Footer;
import dev.tuned.internal.stats.sample.Footers.Group;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.TextBasedFileFormat;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;

/** The files that a scan reads, after partition pruning. */
public final class FileSource implements SampledSource {
  private static final int MOST_FOOTERS = 256;

  /** Each costs about four requests. The deepest samples open no more files than this either. */
  private static final int MOST_FOOTERS_IN_OBJECT_STORE = 32;

  private static final long WINDOW_BYTES = 128 << 10;

  private final HadoopFsRelation relation;
  private final RDD<InternalRow> rdd;
  private final List<FilePartition> partitions;
  private final List<Weighted<PartitionedFile>> files;
  private final Supplier<Map<Weighted<PartitionedFile>, Footer>> footers =
      Suppliers.memoize(this::readFooters);

  private FileSource(FileSourceScanExec scan) {
    relation = scan.relation();
    rdd = Field.DATA_FILTERS.replaceIn(scan, Scala.seq(List.of())).inputRDD();
    partitions = Arrays.stream(rdd.partitions()).map(FilePartition.class::cast).toList();
    files =
        Weighted.once(
            partitions.stream()
                .flatMap(partition -> Arrays.stream(partition.files()))
                .filter(split -> split.start() == 0)
                .sorted(Comparator.comparing(PartitionedFile::urlEncodedPath))
                .toList());
  }

  static Optional<SampledSource> of(FileSourceScanExec scan) {
    var format = scan.relation().fileFormat();
    return isColumnar(format) || format instanceof TextBasedFileFormat
        ? Optional.of(new FileSource(scan))
        : Optional.empty();
  }

  private static boolean isColumnar(Object format) {
    return format instanceof ParquetFileFormat || format instanceof OrcFileFormat;
  }

  @Override
  public Storage storage() {
    return isColumnar(relation.fileFormat()) ? Storage.COLUMNAR_FILES : Storage.ROW_FILES;
  }

  @Override
  public RDD<InternalRow> rdd() {
    return rdd;
  }

  @Override
  public OptionalDouble rows() {
    return storage() == Storage.COLUMNAR_FILES
        ? OptionalDouble.of(Weighted.total(groups(), Slice::rows))
        : OptionalDouble.empty();
  }

  /** Returns nothing for a format that has no footers. */
  public Optional<FooterTotals> totals() {
    if (storage() != Storage.COLUMNAR_FILES) {
      return Optional.empty();
    }
    Map<String, Double> bytes = new HashMap<>();
    footers
        .get()
        .forEach(
            (file, footer) ->
                footer
                    .bytes()
                    .forEach((name, size) -> bytes.merge(name, file.weight() * size, Double::sum)));
    return Optional.of(new FooterTotals(rows().orElseThrow(), bytes));
  }

  @Override
  public List<Weighted<Slice>> slices(int most) {
    if (storage() == Storage.COLUMNAR_FILES) {
      return Weighted.spread(groups(), Slice::rows, most);
    }
    // Stretches of text cost far less to open than row groups, so a sample takes more of them.
    int windows = Math.max(most, 32);
    double bytesPerWindow = Weighted.total(files, PartitionedFile::fileSize) / windows;
    return Weighted.spread(files, PartitionedFile::fileSize, isSplittable() ? windows : most)
        .stream()
        .flatMap(file -> windows(file, bytesPerWindow))
        .toList();
  }

  private Stream<Weighted<Slice>> windows(Weighted<PartitionedFile> file, double bytesPerWindow) {
    long size = file.item().fileSize();
    int count = (int) Math.max(1, Math.round(file.weight() * size / bytesPerWindow));
    if (!isSplittable(file.item())) {
      return Stream.of(new Weighted<>(slice(file.item(), 0, size, Slice.UNKNOWN), file.weight()));
    }
    int stretches = (int) Math.min(count, 1 + size / WINDOW_BYTES);
    return IntStream.range(0, stretches)
        .mapToObj(
            index -> {
              long start = size * index / stretches;
              long stretch = size * (index + 1) / stretches - start;
              long length = Math.min(stretch, WINDOW_BYTES);
              return new Weighted<>(
                  slice(file.item(), start + (stretch - length) / 2, length, Slice.UNKNOWN),
                  file.weight() * stretch / Math.max(1, length));
            });
  }

  private boolean isSplittable() {
    return files.isEmpty() || isSplittable(files.get(0).item());
  }

  private boolean isSplittable(PartitionedFile file) {
    return relation
        .fileFormat()
        .isSplitable(relation.sparkSession(), relation.options(), file.toPath());
  }

  private List<Weighted<Slice>> groups() {
    List<Weighted<Slice>> slices = new ArrayList<>();
    footers
        .get()
        .forEach(
            (file, footer) -> {
              List<Group> groups = footer.groups();
              List<Group> readable =
                  isSplittable(file.item()) ? groups : List.of(whole(file.item(), groups));
              for (Group group : readable) {
                Slice slice = slice(file.item(), group.start(), group.bytes(), group.rows());
                slices.add(new Weighted<>(slice, file.weight()));
              }
            });
    return slices;
  }

  private static Group whole(PartitionedFile file, List<Group> groups) {
    return new Group(0, file.fileSize(), groups.stream().mapToLong(Group::rows).sum());
  }

  private int mostFooters() {
    return !files.isEmpty() && ObjectStores.hold(files.get(0).item().toPath())
        ? MOST_FOOTERS_IN_OBJECT_STORE
        : MOST_FOOTERS;
  }

  private Map<Weighted<PartitionedFile>, Footer> readFooters() {
    var picked = Weighted.spread(files, PartitionedFile::fileSize, mostFooters());
    List<Footer> groups =
        Footers.read(
            picked.stream().map(Weighted::item).toList(),
            relation.fileFormat() instanceof ParquetFileFormat,
            relation.sparkSession().sessionState().newHadoopConfWithOptions(relation.options()));
    Map<Weighted<PartitionedFile>, Footer> byFile = new LinkedHashMap<>();
    IntStream.range(0, picked.size()).forEach(at -> byFile.put(picked.get(at), groups.get(at)));
    return byFile;
  }

  private static Slice slice(PartitionedFile file, long start, long length, long rows) {
    PartitionedFile part = Field.LENGTH.replaceIn(Field.START.replaceIn(file, start), length);
    return new Slice(new FilePartition(0, new PartitionedFile[] {part}), rows, length);
  }

  @Override
  public List<Double> partitionShares() {
    return shares(partitions.stream().map(partition -> List.of(partition.files())).toList());
  }

  /** Returns the share of the rows in each list of splits: by footers if all were read. */
  private List<Double> shares(List<List<PartitionedFile>> pieces) {
    Map<String, List<Group>> known = new HashMap<>();
    if (storage() == Storage.COLUMNAR_FILES && files.size() <= mostFooters()) {
      footers
          .get()
          .forEach((file, footer) -> known.put(file.item().urlEncodedPath(), footer.groups()));
    }
    List<Long> sizes =
        pieces.stream()
            .map(splits -> splits.stream().mapToLong(split -> sizeOf(split, known)).sum())
            .toList();
    double total = Math.max(1, sizes.stream().mapToLong(Long::longValue).sum());
    return sizes.stream().map(size -> size / total).toList();
  }

  /** A group is read by the split that holds its middle. */
  private static long sizeOf(PartitionedFile split, Map<String, List<Group>> known) {
    List<Group> groups = known.get(split.urlEncodedPath());
    Range<Long> bytes = Range.closedOpen(split.start(), split.start() + split.length());
    return groups == null
        ? split.length()
        : groups.stream()
            .filter(group -> bytes.contains(group.start() + group.bytes() / 2))
            .mapToLong(Group::rows)
            .sum();
  }
}
