package dev.tuned.internal.events.log;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Reads the lines of a stream in bounded memory, which a file that is no log may have none of. */
final class LogLines implements Closeable {
  /** Parsing an event takes several times its size. */
  private static final int MAX_LINE_BYTES = 48 << 20;

  private final InputStream input;
  private final byte[] buffer = new byte[1 << 16];
  private int position;
  private int limit;

  LogLines(InputStream input) {
    this.input = input;
  }

  /** Returns the next line, or null at the end. One that is too long is cut short. */
  @Nullable String next() throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream(0);
    while (position < limit || fill()) {
      int end = position;
      while (end < limit && buffer[end] != '\n') {
        end++;
      }
      if (line.size() < MAX_LINE_BYTES) {
        line.write(buffer, position, end - position);
      }
      position = end + 1;
      if (end < limit) {
        return line.toString(StandardCharsets.UTF_8);
      }
    }
    return line.size() == 0 ? null : line.toString(StandardCharsets.UTF_8);
  }

  private boolean fill() throws IOException {
    position = 0;
    limit = input.read(buffer);
    return limit > 0;
  }

  @Override
  public void close() throws IOException {
    input.close();
  }
}
