/** Jobs that the integration tests submit. Each prints what it saw, for the test to judge. */
@NullMarked
package dev.tuned.integration;

import org.jspecify.annotations.NullMarked;
