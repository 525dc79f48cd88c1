import org.junit.runner.Description;
import org.junit.runner.notification.RunListener;

/** JUnit 4 does not look for listeners, so the build tool must be told of this one. */
public class VerdiktJUnit4Listener extends RunListener {
    private final VerdiktEvents events = VerdiktEvents.INSTANCE;

    @Override
    public void testStarted(Description test) {
        events.testStarted(test.getClassName(), methodOf(test));
    }

    @Override
    public void testFinished(Description test) {
        events.testFinished(test.getClassName(), methodOf(test));
    }

    String methodOf(Description test) {
        return test.getMethodName();
    }
}
