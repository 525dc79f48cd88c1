import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes down the methods that each test class has used, as lines of `CLASS SOURCE LINE` with tabs between.
 * Without a class, all tests may have used it. The source `*` is something that cannot be seen into.
 *
 * <p>A test also uses what an earlier one has worked out and kept. So a method that may keep results
 * stands for all that was ever entered during a call of it, and what a static initialiser enters counts for all.
 */
public final class VerdiktUsage {
    private static final int MOST_METHODS = 1 << 19;
    /** After so many looks at the stack for one method, it is taken to be called by any that may be under way. */
    private static final int MOST_WALKS = 20;

    private static final VerdiktMethod[] METHODS = new VerdiktMethod[MOST_METHODS];
    /** Entering the method again tells nothing new, unless one that may keep results is under way. */
    private static final boolean[] IS_KNOWN = new boolean[MOST_METHODS];
    private static final BitSet ENTERED = new BitSet();
    private static final List<String> OPEN_CLASSES = new ArrayList<>();
    private static final Map<String, BitSet> WRITTEN = new HashMap<>();
    /** The calls that may keep results and may be under way. Only a look at the stack shows that one has ended. */
    private static VerdiktCall[] calls = {};
    private static int count;
    private static OutputStream file;
    private static volatile boolean isBlind;

    private VerdiktUsage() {}

    static void start(File target) throws IOException {
        file = new FileOutputStream(target, true);
        System.setProperty("verdikt.records", "true");
        Runtime.getRuntime().addShutdownHook(new Thread(VerdiktUsage::flush));
    }

    static int register(VerdiktMethod method) {
        synchronized (METHODS) {
            METHODS[method.id = count] = method;
            return count++;
        }
    }

    public static void entered(int id) {
        if (!IS_KNOWN[id] || calls.length > 0) {
            check(METHODS[id]);
        }
    }

    /** Takes no lock, as a stale value only leads to one. */
    private static void check(VerdiktMethod method) {
        boolean isNew = !method.isEntered;
        boolean needsCall = method.mayKeepResults();
        for (VerdiktCall call : calls) {
            isNew |= !call.method.hasCallee(method);
            needsCall &= call.method != method || call.thread != Thread.currentThread();
        }
        if (isNew || needsCall) {
            note(method, needsCall);
        }
    }

    private static synchronized void note(VerdiktMethod method, boolean needsCall) {
        // Surefire watches over Maven's process with `ps`.
        if (method.isOfProcesses() && Thread.currentThread().getName().startsWith("surefire")) {
            return;
        }
        List<VerdiktCall> left = new ArrayList<>();
        Map<Thread, StackTraceElement[]> stacks = new HashMap<>();
        for (VerdiktCall call : calls) {
            boolean looks = !call.method.hasCallee(method) && (method.walks < MOST_WALKS || call.method.isInitialiser);
            if (!looks || call.method.isIn(stacks.computeIfAbsent(call.thread, Thread::getStackTrace))) {
                call.method.addCallee(method);
                left.add(call);
            }
        }
        method.walks += stacks.size();
        if (!left.isEmpty() && method.isConstructor && !method.isLongLived) {
            for (VerdiktMethod sibling : method.siblings) {
                sibling.isLongLived = true;
                IS_KNOWN[sibling.id] = false;
            }
        }
        if (needsCall) {
            left.add(new VerdiktCall(method));
        }
        calls = left.toArray(new VerdiktCall[0]);
        ENTERED.set(method.id);
        method.isEntered = true;
        IS_KNOWN[method.id] = !method.mayKeepResults();
    }

    /** What is entered from now on is the test class's, and that of any other that is open. */
    public static synchronized void open(String className) {
        flush();
        OPEN_CLASSES.add(className);
    }

    public static synchronized void close(String className) {
        flush();
        OPEN_CLASSES.remove(className);
    }

    private static synchronized void flush() {
        BitSet used = new BitSet();
        BitSet shared = new BitSet();
        for (int id = ENTERED.nextSetBit(0); id >= 0; id = ENTERED.nextSetBit(id + 1)) {
            addWithCallees(id, METHODS[id].isInitialiser || OPEN_CLASSES.isEmpty() ? shared : used);
            IS_KNOWN[id] = METHODS[id].isEntered = false;
            METHODS[id].walks = 0;
        }
        ENTERED.clear();
        // An initialiser on another thread may have more to do.
        for (VerdiktCall call : calls) {
            ENTERED.set(call.method.id, call.method.isInitialiser && call.method.isIn(call.thread.getStackTrace()));
        }
        write("", shared);
        OPEN_CLASSES.forEach(className -> write(className, used));
    }

    private static void addWithCallees(int first, BitSet all) {
        BitSet left = new BitSet();
        for (int id = first; id >= 0; left.andNot(all), id = left.nextSetBit(0)) {
            all.set(id);
            left.or(BitSet.valueOf(METHODS[id].callees));
        }
    }

    private static void write(String className, BitSet ids) {
        // The class is named even if it has used nothing.
        StringBuilder text = new StringBuilder(WRITTEN.containsKey(className) ? "" : className + "\t\t0\n");
        BitSet written = WRITTEN.computeIfAbsent(className, name -> new BitSet());
        ids.stream().filter(id -> !written.get(id)).mapToObj(id -> METHODS[id]).forEach(method -> {
            String source = method.source == null || method.isOfProcesses() ? "*" : method.source;
            text.append(className).append('\t').append(source).append('\t').append(method.line).append('\n');
        });
        written.or(ids);
        write(text.toString());
    }

    /** Every test of the suite may have used anything. */
    static void loseSight() {
        if (!isBlind) {
            isBlind = true;
            write("\t*\t0\n");
        }
    }

    static void write(String lines) {
        try {
            file.write(lines.getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            // Tests must not be taken to have used less than they have.
            Runtime.getRuntime().halt(1);
        }
    }
}
