package dev.tuned.internal.runtime;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import org.apache.spark.sql.catalyst.util.QuotingUtils;

/** How a Z-ordered write tells Delta's log of its columns, in the commit's {@code userMetadata}. */
public final class ZOrderNote {
  private static final String PREFIX = "Z-ordered by Tuned: ";

  private ZOrderNote() {}

  /** Returns the note for top-level columns of these names. */
  public static String of(List<String> columns) {
    ArrayNode names = JsonNodeFactory.instance.arrayNode();
    columns.forEach(name -> names.add(QuotingUtils.quoteIfNeeded(name)));
    return PREFIX + names;
  }

  /** Returns the columns as a JSON array, as Delta logs those of an OPTIMIZE, or else no text. */
  public static String columnsIn(String userMetadata) {
    return userMetadata.startsWith(PREFIX) ? userMetadata.substring(PREFIX.length()) : "";
  }
}
