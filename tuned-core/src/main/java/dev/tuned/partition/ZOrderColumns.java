package dev.tuned.partition;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Collections;
import java.util.List;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Refuses the columns that a write cannot be Z-ordered by. */
final class ZOrderColumns {
  private ZOrderColumns() {}

  static void check(StructType schema, List<String> names) {
    for (String name : names) {
      DataType type = schema.apply(name).dataType();
      checkArgument(
          type instanceof AtomicType && !type.typeName().matches("variant|geo.*"),
          "Cannot Z-order by '%s': files keep no range of a %s. Choose a number, a date or text.",
          name,
          type.typeName());
      checkArgument(
          names.indexOf(name) == names.lastIndexOf(name),
          "Cannot Z-order by '%s': it is named twice. Name each column once.",
          name);
    }
  }

  static void checkApart(List<String> names, List<String> partitionBy) {
    checkArgument(
        Collections.disjoint(partitionBy, names),
        "Cannot Z-order by %s: queries skip by the partition columns %s already. Z-order by"
            + " others.",
        names,
        partitionBy);
  }
}
