package dev.tuned.size;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DataSizeTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "128MB",
        "128m",
        " 128 mb ",
        "128MiB",
        "128Mi",
        "0.125 GiB",
        ".125g",
        "131072K",
        "134217728",
        "134217728 bytes",
        "128\u00a0MB",
        "128 megabytes",
        "128MB\r\n"
      })
  void readsWhatPeopleType(String text) {
    assertThat(DataSize.parse(text)).isEqualTo(DataSize.ofMegabytes(128));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "MB", "-1MB", "1,5 GB", "12 parsecs", "1e3", "9999999PB"})
  void namesTheTextThatItCannotRead(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DataSize.parse(text))
        .withMessageContaining("'" + text + "'");
  }

  @Test
  void printsToOneDecimalPlace() {
    assertThat(DataSize.ofBytes(1023)).hasToString("1023 B");
    assertThat(DataSize.ofMegabytes(128)).hasToString("128 MB");
    assertThat(DataSize.ofMegabytes(1536)).hasToString("1.5 GB");
  }
}
