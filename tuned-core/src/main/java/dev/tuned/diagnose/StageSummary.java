package dev.tuned.diagnose;

import dev.tuned.size.DataSize;
import java.time.Duration;

/**
 * One attempt at a stage.
 *
 * @param description the kind of job, if it is Tuned's, Delta's, a file listing or a stream's
 *     batch; else empty. It is never the text that the job was described with.
 * @param start the time from the opening of the scope
 * @param tasks the tasks that it had to run
 * @param taskMillis the run time of each task that succeeded
 * @param taskBytes what each of those read: the sizes of the stage's partitions
 * @param taskRows the most rows that each passed through any one operator
 * @param spilled what was spilled, by its size on disk
 * @param gc garbage collection, summed over tasks
 */
public record StageSummary(
    int id,
    int attempt,
    String description,
    String codeLine,
    Duration start,
    Duration time,
    int tasks,
    int failedTasks,
    Spread taskMillis,
    Spread taskBytes,
    Spread taskRows,
    DataSize input,
    DataSize output,
    DataSize shuffleRead,
    DataSize shuffleWritten,
    DataSize spilled,
    Duration gc) {}
