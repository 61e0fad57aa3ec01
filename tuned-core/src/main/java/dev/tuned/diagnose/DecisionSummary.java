package dev.tuned.diagnose;

import dev.tuned.decision.Decision;

/** A decision that one of Tuned's helpers made within the scope. */
public record DecisionSummary(String helper, String choice, String reason, String codeLine)
    implements Decision {}
