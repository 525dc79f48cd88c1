/** A call of a method that may keep its results. What other threads enter meanwhile may be work for it. */
final class VerdiktCall {
    final VerdiktMethod method;
    final Thread thread = Thread.currentThread();

    VerdiktCall(VerdiktMethod method) {
        this.method = method;
    }
}
