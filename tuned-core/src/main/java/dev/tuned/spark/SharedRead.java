package dev.tuned.spark;

/**
 * One occurrence of a shared plan in a query.
 *
 * @param limited whether the query stops after a few of the plan's rows, as {@code show} does
 * @param mirrored whether this is the second side of a self-join whose sides are shuffled alike, so
 *     that Spark reuses the first side's shuffle
 * @param times how often the query refers to the common table expression around it, or one
 */
public record SharedRead(Demand demand, boolean limited, boolean mirrored, int times) {}
