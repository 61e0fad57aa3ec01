package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.stats.sample.Footers.Version;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.filter2.predicate.FilterPredicate;
import org.apache.parquet.filter2.statisticslevel.StatisticsFilter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.catalyst.util.RebaseDateTime.RebaseSpec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.datasources.DataSourceStrategy$;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFilters;
import org.apache.spark.sql.internal.LegacyBehaviorPolicy;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import scala.Option;

/**
 * Estimates from a few footers whether a scan's filters skip most row groups, as a lookup in a
 * sorted table does. A wrong estimate costs only time.
 */
final class RowGroupSkipping {
  private static final int MAX_FOOTERS = 8;

  /** Just above one file in eight, so that a lookup counts even if its file is in the sample. */
  private static final double MAX_SHARE_READ = 0.15;

  private RowGroupSkipping() {}

  static boolean skipsMost(FileSourceScanExec scan, List<Version> files) {
    List<Filter> filters =
        Getter.DATA_FILTERS.of(scan).stream()
            .map(filter -> DataSourceStrategy$.MODULE$.translateFilter(filter, true))
            .filter(Option::isDefined)
            .map(Option::get)
            .toList();
    return !filters.isEmpty()
        && Guard.attempt("sampling footers", () -> shareRead(scan, filters, files) < MAX_SHARE_READ)
            .orElse(false);
  }

  private static double shareRead(
      FileSourceScanExec scan, List<Filter> filters, List<Version> files) throws IOException {
    Configuration conf =
        scan.relation()
            .sparkSession()
            .sessionState()
            .newHadoopConfWithOptions(scan.relation().options());
    int footers = Math.min(MAX_FOOTERS, files.size());
    long all = 0;
    long read = 0;
    for (int index = 0; index < footers; index++) {
      Path path = new Path(URI.create(files.get(index * files.size() / footers).path()));
      try (var reader = ParquetFileReader.open(HadoopInputFile.fromPath(path, conf))) {
        Optional<FilterPredicate> predicate =
            predicate(filters, reader.getFileMetaData().getSchema(), scan.conf());
        for (BlockMetaData group : reader.getRowGroups()) {
          all += group.getRowCount();
          if (predicate.filter(it -> StatisticsFilter.canDrop(it, group.getColumns())).isEmpty()) {
            read += group.getRowCount();
          }
        }
      }
    }
    return all == 0 ? 1 : (double) read / all;
  }

  private static Optional<FilterPredicate> predicate(
      List<Filter> filters, MessageType stored, SQLConf conf) {
    ParquetFilters translator =
        new ParquetFilters(
            stored,
            conf.parquetFilterPushDownDate(),
            conf.parquetFilterPushDownTimestamp(),
            conf.parquetFilterPushDownDecimal(),
            conf.parquetFilterPushDownStringPredicate(),
            conf.parquetFilterPushDownInFilterThreshold(),
            conf.caseSensitiveAnalysis(),
            new RebaseSpec(LegacyBehaviorPolicy.CORRECTED(), Option.empty()));
    return filters.stream()
        .map(translator::createFilter)
        .filter(Option::isDefined)
        .map(Option::get)
        .reduce(FilterApi::and);
  }
}
