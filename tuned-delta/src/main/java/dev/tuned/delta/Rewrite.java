package dev.tuned.delta;

/** A partition to rewrite: which of its files, and into what. */
record Rewrite(Partition partition, FileCount files, Layout layout) {}
