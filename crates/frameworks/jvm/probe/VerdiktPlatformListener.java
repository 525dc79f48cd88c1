import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/** The JUnit Platform finds this on the classpath by itself. */
public final class VerdiktPlatformListener implements TestExecutionListener {
    private final VerdiktEvents events = new VerdiktEvents();

    @Override
    public void executionStarted(TestIdentifier test) {
        announce(test, false);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        announce(test, true);
    }

    private void announce(TestIdentifier test, boolean hasFinished) {
        TestSource source = test.getSource().orElse(null);
        if (test.isTest() && source instanceof MethodSource) {
            MethodSource method = (MethodSource) source;
            events.announce(method.getClassName(), method.getMethodName(), hasFinished);
        }
    }
}
