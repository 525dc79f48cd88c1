import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/**
 * Has JUnit 4 take {@link VerdiktGradleListener} along with Gradle's own. Gradle has no setting for that, and its own
 * events are sent by another thread, so they may be behind when a test ends the JVM.
 */
public final class VerdiktJUnit4Agent implements ClassFileTransformer {
    public static void premain(String options, Instrumentation jvm) {
        jvm.addTransformer(new VerdiktJUnit4Agent());
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        // A copy of JUnit in a test's own loader is not the one that Gradle runs.
        if (!"org/junit/runner/notification/RunNotifier".equals(name) || loader != ClassLoader.getSystemClassLoader()) {
            return null;
        }
        try {
            return new VerdiktClassFile(bytes).passingItself("addListener", "VerdiktGradleListener", "join");
        } catch (IOException error) {
            return null;
        }
    }
}
