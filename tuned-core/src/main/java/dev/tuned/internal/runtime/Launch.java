package dev.tuned.internal.runtime;

/** How this JVM was started. */
public final class Launch {
  private Launch() {}

  /**
   * Returns whether {@code spark-submit} started this driver. In cluster mode the driver is another
   * JVM, which is given the submitted settings as its properties.
   */
  public static boolean wasSubmitted() {
    return Boolean.getBoolean("SPARK_SUBMIT")
        || "cluster".equals(System.getProperty("spark.submit.deployMode"));
  }
}
