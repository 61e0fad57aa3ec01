package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.internal.log.Partition;

/** A partition to rewrite: which of its files, and into what. */
record PlannedRewrite(Partition partition, FileCount files, Layout layout) {}
