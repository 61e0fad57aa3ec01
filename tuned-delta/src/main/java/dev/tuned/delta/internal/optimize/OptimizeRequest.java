package dev.tuned.delta.internal.optimize;

import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;

/** What the caller asked for, as typed. */
public record OptimizeRequest(
    List<String> predicates, List<String> zOrderBy, Optional<DataSize> fileSize, boolean full) {}
