/** Makes the report of a scope, an application or a folder of event logs, and stores it. */
@NullMarked
package dev.tuned.internal.diagnose.report;

import org.jspecify.annotations.NullMarked;
