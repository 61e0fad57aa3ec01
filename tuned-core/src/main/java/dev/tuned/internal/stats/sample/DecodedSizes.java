package dev.tuned.internal.stats.sample;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.orc.BinaryColumnStatistics;
import org.apache.orc.ColumnStatistics;
import org.apache.orc.Reader;
import org.apache.orc.StringColumnStatistics;
import org.apache.orc.TypeDescription;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.DictionaryPageReadStore;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/**
 * Estimates from a file's footer how large its text, binary and nested columns are once decoded. A
 * file's size does not tell: a dictionary stores a long value once, however many rows hold it.
 */
final class DecodedSizes {
  /** Some writers cut a column's least and greatest value to this length. */
  private static final int TRUNCATED_LENGTH = 64;

  private DecodedSizes() {}

  static Map<String, Long> of(ParquetFileReader file) {
    Map<String, Long> bytes = new HashMap<>();
    for (BlockMetaData group : file.getRowGroups()) {
      for (ColumnChunkMetaData chunk : group.getColumns()) {
        String[] path = chunk.getPath().toArray();
        boolean varies =
            chunk.getPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.BINARY;
        if (varies || path.length > 1) {
          long nested = path.length > 1 ? Long.BYTES * chunk.getValueCount() : 0;
          long own = varies ? bytesOfValues(file, group, chunk) : 0;
          bytes.merge(path[0].toLowerCase(Locale.ROOT), nested + own, Long::sum);
        }
      }
    }
    return bytes;
  }

  private static long bytesOfValues(
      ParquetFileReader file, BlockMetaData group, ColumnChunkMetaData chunk) {
    Statistics<?> statistics = chunk.getStatistics();
    long values = chunk.getValueCount() - Math.max(0, statistics.getNumNulls());
    if (values == 0 || !chunk.hasDictionaryPage()) {
      return chunk.getTotalUncompressedSize();
    }
    long length =
        statistics.hasNonNullValue()
            ? Math.max(statistics.getMinBytes().length, statistics.getMaxBytes().length)
            : TRUNCATED_LENGTH;
    if (length >= TRUNCATED_LENGTH) {
      length = Math.max(length, meanInDictionary(file, group, chunk));
    }
    return Math.max(chunk.getTotalUncompressedSize(), values * length);
  }

  /** This reads a page, so it is kept for values that may be too long for the statistics. */
  private static long meanInDictionary(
      ParquetFileReader file, BlockMetaData group, ColumnChunkMetaData chunk) {
    ColumnDescriptor column =
        file.getFileMetaData().getSchema().getColumnDescription(chunk.getPath().toArray());
    DictionaryPageReadStore pages = file.getDictionaryReader(group);
    DictionaryPage page = pages.readDictionaryPage(column);
    return page == null ? 0 : page.getUncompressedSize() / Math.max(1, page.getDictionarySize());
  }

  static Map<String, Long> of(Reader file) {
    Map<String, Long> bytes = new HashMap<>();
    ColumnStatistics[] statistics = file.getStatistics();
    TypeDescription schema = file.getSchema();
    for (int at = 0; at < schema.getFieldNames().size(); at++) {
      TypeDescription column = schema.getChildren().get(at);
      for (int id = column.getId(); id <= column.getMaximumId(); id++) {
        long size = id > column.getId() ? Long.BYTES * statistics[id].getNumberOfValues() : 0;
        if (statistics[id] instanceof StringColumnStatistics text) {
          size += text.getSum();
        } else if (statistics[id] instanceof BinaryColumnStatistics binary) {
          size += binary.getSum();
        }
        bytes.merge(schema.getFieldNames().get(at).toLowerCase(Locale.ROOT), size, Long::sum);
      }
    }
    return bytes;
  }
}
