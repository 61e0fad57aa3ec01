package dev.tuned.internal.write;

import dev.tuned.partition.Action;

/**
 * The one comparison behind every write and every repartition: whether fewer files, or fewer tasks,
 * are worth what it takes to get them. Costs are in bytes shuffled.
 *
 * @param bytes the decoded size of the rows
 * @param strict whether the caller has chosen the size, and so wants it whatever it costs
 */
record LayoutCosts(double bytes, int cores, boolean strict) {
  /** To make, commit and later open a file. It is Spark's own figure for opening one. */
  static final double PIECE_BYTES = 4 << 20;

  /** To plan, compile and schedule a further stage. */
  static final double STAGE_BYTES = 4 * PIECE_BYTES;

  /** Beyond this, the idle cores are taken to find other work. */
  private static final double MAX_SLOWDOWN = 4;

  /** So many tasks may be joined into one, however many cores that idles. */
  private static final double MAX_JOINED = 64;

  /** An estimate that promises less may be wrong by as much. */
  static final int MIN_REDUCTION = 2;

  /**
   * How rows lie.
   *
   * @param pieces the files that the tasks write, or else the tasks themselves
   */
  record Spread(int tasks, double pieces) {
    static Spread of(int tasks) {
      return new Spread(tasks, tasks);
    }
  }

  /** Returns {@code LEAVE}, {@code COALESCE} or {@code SHUFFLE}. */
  Action cheapest(Spread present, Spread wanted, boolean canCoalesce) {
    double slowdown = time(wanted) / time(present);
    boolean joins =
        canCoalesce && (slowdown <= MAX_SLOWDOWN || present.tasks <= MAX_JOINED * wanted.tasks);
    double saved = (present.pieces - wanted.pieces) * PIECE_BYTES;
    double idle = bytes * Math.max(0, Math.min(MAX_SLOWDOWN, slowdown) - 1);
    double cost = idle + (joins ? 0 : bytes + STAGE_BYTES);
    if (present.pieces < MIN_REDUCTION * wanted.pieces || (saved <= cost && !strict)) {
      return Action.LEAVE;
    }
    return joins ? Action.COALESCE : Action.SHUFFLE;
  }

  /** Returns the time that the tasks take, as a share of what one would take alone. */
  private double time(Spread spread) {
    return Math.ceil((double) spread.tasks / cores) / spread.tasks;
  }
}
