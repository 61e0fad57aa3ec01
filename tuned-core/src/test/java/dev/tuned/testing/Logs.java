package dev.tuned.testing;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.Property;

/** Captures what Tuned logs. */
public final class Logs {
  private Logs() {}

  /** Returns the lines, at this level or above, that the code makes Tuned log. */
  public static List<String> of(Level level, Runnable code) {
    List<String> lines = new CopyOnWriteArrayList<>();
    var appender =
        new AbstractAppender("captured", null, null, true, Property.EMPTY_ARRAY) {
          @Override
          public void append(LogEvent event) {
            lines.add(event.getMessage().getFormattedMessage());
          }
        };
    appender.start();
    Configurator.setLevel("dev.tuned", level);
    Logger logger = (Logger) LogManager.getLogger("dev.tuned");
    logger.addAppender(appender);
    try {
      code.run();
    } finally {
      logger.removeAppender(appender);
      Configurator.setLevel("dev.tuned", Level.OFF);
    }
    return lines;
  }
}
