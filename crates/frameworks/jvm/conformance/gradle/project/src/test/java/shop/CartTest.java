package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;

class CartTest {
    @Test
    @Tag("slow")
    void adds() throws Exception {
        assertEquals(2, 1 + 1);
    }

    @Test
    void refund() {
        System.out.println("some output");
        assertEquals(5, 2 + 2);
    }

    @Test
    @Disabled
    void later() {}

    @Test
    void naïve(TestInfo info) {}

    @Nested
    class Empty {
        @Test
        void costs$0() {}
    }
}
