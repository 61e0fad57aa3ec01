package dev.tuned.internal.comet;

import com.google.common.base.Utf8;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.parquet.VersionParser.ParsedVersion;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.Dictionary;
import org.apache.parquet.column.EncodingStats;
import org.apache.parquet.column.impl.ColumnReaderImpl;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.DictionaryPageReadStore;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;

/**
 * Tells whether columns of a Parquet file hold only valid UTF-8. No footer says so, so this reads
 * them: the dictionary alone where it has all the values, and otherwise every value.
 */
final class ParquetText {
  private ParquetText() {}

  static boolean isValid(ParquetFileReader reader, List<ColumnDescriptor> columns)
      throws IOException {
    List<BlockMetaData> groups = reader.getRowGroups();
    for (int index = 0; index < groups.size(); index++) {
      BlockMetaData group = groups.get(index);
      if (group.getRowCount() == 0) {
        continue;
      }
      for (ColumnDescriptor column : columns) {
        // One column at a time bounds the memory that this takes.
        reader.setRequestedSchema(new MessageType("text", pathTo(column, reader)));
        EncodingStats pages = chunkOf(group, column).getEncodingStats();
        boolean isAllInDictionary =
            pages != null && pages.hasDictionaryPages() && !pages.hasNonDictionaryEncodedPages();
        if (!(isAllInDictionary
            ? dictionaryIsValid(reader.getDictionaryReader(index), column)
            : valuesAreValid(reader, index, column))) {
          return false;
        }
      }
    }
    return true;
  }

  static ColumnChunkMetaData chunkOf(BlockMetaData group, ColumnDescriptor column) {
    ColumnPath path = ColumnPath.get(column.getPath());
    return group.getColumns().stream()
        .filter(chunk -> chunk.getPath().equals(path))
        .findFirst()
        .orElseThrow();
  }

  /** Returns the stored top-level field, with nothing in it but the way to this column. */
  private static Type pathTo(ColumnDescriptor column, ParquetFileReader reader) {
    List<Type> parents = new ArrayList<>();
    Type field = reader.getFileMetaData().getSchema();
    for (String name : column.getPath()) {
      parents.add(field);
      field = field.asGroupType().getType(name);
    }
    for (int depth = parents.size() - 1; depth > 0; depth--) {
      field = parents.get(depth).asGroupType().withNewFields(field);
    }
    return field;
  }

  private static boolean dictionaryIsValid(DictionaryPageReadStore pages, ColumnDescriptor column)
      throws IOException {
    DictionaryPage page = pages.readDictionaryPage(column);
    Dictionary values = page.getEncoding().initDictionary(column, page);
    return IntStream.rangeClosed(0, values.getMaxId())
        .allMatch(id -> isValid(values.decodeToBinary(id)));
  }

  private static boolean valuesAreValid(ParquetFileReader file, int group, ColumnDescriptor column)
      throws IOException {
    PageReader pages = file.readRowGroup(group).getPageReader(column);
    ParsedVersion unknownWriter = null;
    ColumnReader values =
        new ColumnReaderImpl(column, pages, new PrimitiveConverter() {}, unknownWriter);
    for (long left = pages.getTotalValueCount(); left > 0; left--) {
      if (values.getCurrentDefinitionLevel() == column.getMaxDefinitionLevel()
          && !isValid(values.getBinary())) {
        return false;
      }
      values.consume();
    }
    return true;
  }

  private static boolean isValid(Binary text) {
    ByteBuffer bytes = text.toByteBuffer();
    return bytes.hasArray()
        ? Utf8.isWellFormed(bytes.array(), bytes.arrayOffset() + bytes.position(), text.length())
        : Utf8.isWellFormed(text.getBytes());
  }
}
