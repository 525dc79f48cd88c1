import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;

/** Tells the runner what is under way in a test JVM. Results come from the build tool's own reports. */
final class VerdiktEvents {
    static final VerdiktEvents INSTANCE = new VerdiktEvents();
    static final String WHOLE_CLASS = "(class)";

    private final Deque<String> openClasses = new ArrayDeque<>();
    private final boolean records = Boolean.getBoolean("verdikt.records");
    private volatile OutputStream events;
    private int runningTests;
    private String timedClass;

    private VerdiktEvents() {
        // A JVM that a test starts inherits the variable, but not the property.
        String pipe = System.getenv("VERDIKT_EVENTS");
        String folder = System.getProperty("verdikt.run");
        if (pipe == null || folder == null) {
            return;
        }
        try {
            new File(folder, "listening").createNewFile();
            events = new FileOutputStream(pipe, true);
        } catch (IOException error) {
            return;
        }
        String timeout = System.getProperty("verdikt.timeout");
        if (timeout != null) {
            Thread watchdog = new Thread(() -> haltAfter(timeout));
            watchdog.setDaemon(true);
            Runtime.getRuntime().addShutdownHook(new Thread(watchdog::start));
        }
    }

    synchronized boolean isIdle() {
        return runningTests == 0 && openClasses.isEmpty();
    }

    synchronized void classStarted(String name) {
        if (records) {
            VerdiktUsage.open(name);
        }
        openClasses.addLast(name);
        timeClass();
    }

    synchronized void classFinished(String name) {
        if (records) {
            VerdiktUsage.close(name);
        }
        openClasses.removeLastOccurrence(name);
        timeClass();
    }

    synchronized void testStarted(String className, String method) {
        if (isRecordedAlone(className, method)) {
            VerdiktUsage.open(className);
        }
        runningTests++;
        timeClass();
        send("test-start", className, method);
    }

    synchronized void testFinished(String className, String method) {
        if (isRecordedAlone(className, method)) {
            VerdiktUsage.close(className);
        }
        send("finished", className, method);
        runningTests--;
        timeClass();
    }

    /** Only the JUnit Platform tells when a class starts. Elsewhere, what is used between tests counts for all. */
    private boolean isRecordedAlone(String className, String method) {
        return records && !WHOLE_CLASS.equals(method) && !openClasses.contains(className);
    }

    /** While no test runs, a hang or an exit is the fault of the innermost open class. */
    private void timeClass() {
        if (timedClass != null) {
            send("finished", timedClass, WHOLE_CLASS);
        }
        timedClass = runningTests == 0 ? openClasses.peekLast() : null;
        if (timedClass != null) {
            send("test-start", timedClass, WHOLE_CLASS);
        }
    }

    /** Ends a JVM that a shutdown hook keeps alive. The runner cannot see it, as the build goes on. */
    private void haltAfter(String seconds) {
        try {
            Thread.sleep((long) (Double.parseDouble(seconds) * 1000));
        } catch (InterruptedException error) {
            return;
        }
        write("{\"event\":\"suite-error\",\"problem\":\"timeout\",\"message\":"
                + quoted("the tests had finished, but their JVM was still running after " + seconds + " s") + "}");
        Runtime.getRuntime().halt(0);
    }

    private void send(String event, String className, String method) {
        if (method != null) {
            write("{\"event\":\"" + event + "\",\"ns\":" + quoted(className)
                    + ",\"var\":" + quoted(method.split("\\[", 2)[0]) + "}");
        }
    }

    private void write(String line) {
        try {
            if (events != null) {
                events.write((line + "\n").getBytes(StandardCharsets.UTF_8));
            }
        } catch (IOException ignored) {
            // The runner has gone, and this process is about to.
        }
    }

    private static String quoted(String name) {
        return '"' + name.replace("\\", "\\\\").replace("\"", "\\\"").replaceAll("\\p{Cntrl}", " ") + '"';
    }
}
