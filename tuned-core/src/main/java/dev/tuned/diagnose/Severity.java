package dev.tuned.diagnose;

/** How much a finding matters, least first. */
public enum Severity {
  /** The remedy is a trade, such as an approximate answer: judge whether it suits the job. */
  INFO,
  /** The job wastes time or memory. */
  WARNING,
  /** It cost at least ten seconds and a quarter of the stages' time, or memory ran out. */
  CRITICAL
}
