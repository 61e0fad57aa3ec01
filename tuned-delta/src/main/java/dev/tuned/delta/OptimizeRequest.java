package dev.tuned.delta;

import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;

/** What the caller asked for, as typed. */
record OptimizeRequest(
    List<String> predicates, List<String> zOrderBy, Optional<DataSize> fileSize, boolean full) {}
