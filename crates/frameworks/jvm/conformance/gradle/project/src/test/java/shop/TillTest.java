package shop;

class TillTest {
    @org.junit.jupiter.api.Test
    void pays() {
        throw new IllegalStateException("card declined", new RuntimeException("no network"));
    }
}
