import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;

/** Tells the runner which test is under way. The results are taken from Surefire's own reports. */
final class VerdiktEvents {
    private final OutputStream events = open();

    private static OutputStream open() {
        // A JVM that a test starts inherits the variable, but not the property.
        String events = System.getenv("VERDIKT_EVENTS");
        String marker = System.getProperty("verdikt.listening");
        if (events == null || marker == null) {
            return null;
        }
        try {
            new File(marker).createNewFile();
            return new FileOutputStream(events, true);
        } catch (IOException error) {
            return null;
        }
    }

    synchronized void announce(String className, String method, boolean hasFinished) {
        if (events == null || method == null) {
            return;
        }
        String event = "{\"event\":\"test-start\",\"ns\":" + quoted(className)
                + ",\"var\":" + quoted(method.split("\\[", 2)[0]) + ",\"paused\":" + hasFinished + "}\n";
        try {
            events.write(event.getBytes(StandardCharsets.UTF_8));
        } catch (IOException ignored) {
            // The runner has gone, and this process is about to.
        }
    }

    private static String quoted(String name) {
        return '"' + name.replace("\\", "\\\\").replace("\"", "\\\"").replaceAll("\\p{Cntrl}", " ") + '"';
    }
}
