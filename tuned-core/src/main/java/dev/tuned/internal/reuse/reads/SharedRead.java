package dev.tuned.internal.reuse.reads;

import java.util.Set;

/**
 * One read of a shared plan in a query.
 *
 * @param limited whether the query may stop after some of the plan's rows, as {@code show} does
 * @param shuffleKeys the columns on which a join shuffles the rows. Spark reuses that shuffle for
 *     an equal read.
 */
public record SharedRead(Demand demand, boolean limited, Set<Integer> shuffleKeys) {}
