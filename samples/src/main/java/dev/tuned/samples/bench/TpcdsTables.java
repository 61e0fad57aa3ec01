package dev.tuned.samples.bench;

import com.google.common.collect.Iterators;
import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Generates the TPC-DS tables, with the columns that Spark's copies of the queries name. */
final class TpcdsTables {
  static final List<String> NAMES =
      Table.getBaseTables().stream()
          .filter(table -> table != Table.DBGEN_VERSION)
          .map(Table::getName)
          .toList();

  private TpcdsTables() {}

  static Dataset<Row> generate(SparkSession spark, String name, double scale) {
    Column[] columns = Table.getTable(name).getColumns();
    StructType text = new StructType();
    for (Column column : columns) {
      text = text.add(column.getName(), "string");
    }
    // The generator cuts only tables of a million rows or more into parts.
    boolean large =
        session(name, scale).getScaling().getRowCount(Table.getTable(name)) >= 1_000_000;
    int parts = large ? 2 * (int) Math.ceil(scale) : 1;
    FlatMapFunction<Long, Row> generator = part -> rows(name, scale, part.intValue() + 1, parts);
    return spark
        .range(0, parts, 1, parts)
        .flatMap(generator, Encoders.row(text))
        .selectExpr(Stream.of(columns).map(TpcdsTables::typed).toArray(String[]::new))
        .withColumnRenamed("c_last_review_date_sk", "c_last_review_date");
  }

  private static Session session(String name, double scale) {
    return Session.getDefaultSession().withScale(scale).withTable(Table.getTable(name));
  }

  private static Iterator<Row> rows(String name, double scale, int part, int parts) {
    Session session = session(name, scale).withParallelism(parts).withChunkNumber(part);
    return Iterators.transform(
        Results.constructResults(Table.getTable(name), session).iterator(),
        rows -> RowFactory.create(rows.get(0).toArray()));
  }

  private static String typed(Column column) {
    ColumnType type = column.getType();
    String sqlType =
        switch (type.getBase()) {
          case IDENTIFIER, INTEGER -> "INT";
          case DATE -> "DATE";
          case DECIMAL ->
              "DECIMAL(%d, %d)"
                  .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
          case CHAR, VARCHAR, TIME -> "STRING";
        };
    return "CAST(%1$s AS %2$s) AS %1$s".formatted(column.getName(), sqlType);
  }
}
