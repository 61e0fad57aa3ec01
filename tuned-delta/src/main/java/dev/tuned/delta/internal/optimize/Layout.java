package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.size.DataSize;
import java.util.HashMap;
import java.util.Map;

/** How Delta is to cut a partition into files. */
sealed interface Layout {
  /** Returns the settings that make Delta's OPTIMIZE write this layout. */
  Map<String, String> settings();

  /** Returns about how large the files of a partition of that size come out. */
  DataSize fileSize(DataSize partition);

  /** Whatever Delta does when it is left alone. */
  record Untuned(DataSize target) implements Layout {
    @Override
    public Map<String, String> settings() {
      return Map.of(DeltaSettings.MAX_FILE_SIZE, Long.toString(target.bytes()));
    }

    @Override
    public DataSize fileSize(DataSize partition) {
      return target;
    }
  }

  /** The files under a size, merged up to the target. */
  record Merged(DataSize target, long smallFileBytes) implements Layout {
    @Override
    public Map<String, String> settings() {
      Map<String, String> settings = sized(target);
      settings.put("spark.databricks.delta.optimize.minFileSize", Long.toString(smallFileBytes));
      // Deleted rows would make Delta pick other files too, Z-ordered ones among them.
      settings.put("spark.databricks.delta.optimize.maxDeletedRowsRatio", "1");
      return settings;
    }

    @Override
    public DataSize fileSize(DataSize partition) {
      return target;
    }
  }

  /** Equal stretches of Delta's space-filling curve. */
  record Curve(DataSize target) implements Layout {
    @Override
    public Map<String, String> settings() {
      return sized(target);
    }

    @Override
    public DataSize fileSize(DataSize partition) {
      return target;
    }
  }

  /**
   * A Z-order with one file for each cell of a grid.
   *
   * <p>Delta cuts its curve at sampled rows, so most files straddle a jump of the curve and match
   * far more values than they hold. With only a few ranges to a column, and no noise to break ties,
   * cuts can only fall between cells: 9 files then skip as well as 24 do on the plain curve.
   *
   * @param smallest a size well under a cell's, so that Delta tries a cut in every cell
   */
  record Grid(int rangesPerColumn, int columns, DataSize smallest) implements Layout {
    @Override
    public Map<String, String> settings() {
      Map<String, String> settings = sized(smallest);
      settings.put("spark.databricks.io.skipping.mdc.rangeId.max", "" + rangesPerColumn);
      settings.put("spark.databricks.io.skipping.mdc.addNoise", "false");
      return settings;
    }

    @Override
    public DataSize fileSize(DataSize partition) {
      DataSize cell = partition.times(Math.pow(rangesPerColumn, -columns));
      return cell.exceeds(smallest) ? cell : smallest;
    }
  }

  private static Map<String, String> sized(DataSize target) {
    Map<String, String> settings = new HashMap<>(new Untuned(target).settings());
    // Rows are in no order within a task, so files cut from it by row count would all overlap.
    settings.put("spark.sql.files.maxRecordsPerFile", "0");
    settings.put("spark.databricks.delta.stats.collect", "true");
    return settings;
  }
}
