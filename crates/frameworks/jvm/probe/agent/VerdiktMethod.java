import java.util.Arrays;
import java.util.List;

/** A method of the project, or one that starts a process. */
final class VerdiktMethod {
    final String className;
    final String name;
    final boolean isInitialiser;
    final boolean isConstructor;
    /** Such as `shop/Cart.java`, or null if the class does not say. */
    final String source;
    /** Those of its class. */
    final List<VerdiktMethod> siblings;
    /** A bit for each method that was entered during a call of it. Unlike a BitSet, it can be read without a lock. */
    long[] callees = {};
    int id;
    int line;
    /** It writes a field, or reads one that may be a cache. */
    boolean hasStaticState;
    boolean hasInstanceState;
    /** An object of its class may have been kept for later tests. */
    boolean isLongLived;
    /** Since the last test class began or ended. */
    boolean isEntered;
    /** How often the stack was read for it in this test class. */
    int walks;

    VerdiktMethod(String owner, String name, String source, List<VerdiktMethod> siblings) {
        this.className = owner.replace('/', '.');
        this.name = name;
        this.isInitialiser = name.equals("<clinit>");
        this.isConstructor = name.equals("<init>");
        this.source = source;
        this.siblings = siblings;
    }

    boolean hasCallee(VerdiktMethod method) {
        long[] words = callees;
        return method.id / 64 < words.length && (words[method.id / 64] & 1L << method.id) != 0;
    }

    void addCallee(VerdiktMethod method) {
        if (method.id / 64 >= callees.length) {
            callees = Arrays.copyOf(callees, method.id / 64 + 1);
        }
        callees[method.id / 64] |= 1L << method.id;
    }

    /** Those that compilers and JaCoCo add have no source. */
    boolean isWatched() {
        return isOfProcesses() ? name.startsWith("start") : !name.startsWith("$");
    }

    boolean isOfProcesses() {
        return className.equals("java.lang.ProcessBuilder");
    }

    /** Whether a later call may give what this one works out. */
    boolean mayKeepResults() {
        return isInitialiser || hasStaticState || hasInstanceState && isLongLived && !isConstructor;
    }

    /** A trace that was cut short may hide it. */
    boolean isIn(StackTraceElement[] stack) {
        for (StackTraceElement frame : stack) {
            if (frame.getMethodName().equals(name) && frame.getClassName().equals(className)) {
                return true;
            }
        }
        return stack.length >= 1024;
    }
}
