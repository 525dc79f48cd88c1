import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/** Tells which test is running. The results are taken from Surefire's own reports. */
public final class VerdiktListener implements TestExecutionListener {
    private static final OutputStream EVENTS = open();

    private static OutputStream open() {
        try {
            // Only the first JVM of a chain speaks: the next is one that a test has started.
            String events = System.getenv("VERDIKT_EVENTS");
            String marker = System.getProperty("verdikt.listening");
            if (events == null || marker == null) {
                return null;
            }
            new File(marker).createNewFile();
            return new FileOutputStream(events, true);
        } catch (IOException error) {
            return null;
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        announce(test, false);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        announce(test, true);
    }

    private static synchronized void announce(TestIdentifier test, boolean paused) {
        TestSource source = test.getSource().orElse(null);
        if (EVENTS == null || !test.isTest() || !(source instanceof MethodSource)) {
            return;
        }
        MethodSource method = (MethodSource) source;
        String event = "{\"event\":\"test-start\",\"ns\":" + quoted(method.getClassName())
                + ",\"var\":" + quoted(method.getMethodName()) + ",\"paused\":" + paused + "}\n";
        try {
            EVENTS.write(event.getBytes(StandardCharsets.UTF_8));
        } catch (IOException ignored) {
            // The runner has gone, and is about to end this process.
        }
    }

    private static String quoted(String name) {
        return '"' + name.replace("\\", "\\\\").replace("\"", "\\\"").replaceAll("\\p{Cntrl}", " ") + '"';
    }
}
