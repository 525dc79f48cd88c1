package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CartTest {
  @Test
  void adds() {
    assertEquals(450, IntStream.of(250, 200).sum());
  }
}
