package dev.tuned.internal.diagnose;

/** Whose work a query or a job is, and so who could change it. */
public enum Owner {
  /** The user's. A write to a Delta table is too, since its plan is the user's. */
  USER,
  /** A step of Delta's MERGE, UPDATE or DELETE: the user's rows, in a plan that Delta made. */
  DELTA_COMMAND,
  /** Delta's reading and writing of its log. */
  DELTA_LOG,
  /** Delta's other work, such as OPTIMIZE. */
  DELTA,
  /** A measurement of Tuned's. */
  TUNED
}
