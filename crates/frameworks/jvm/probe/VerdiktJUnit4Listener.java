import org.junit.runner.Description;
import org.junit.runner.notification.RunListener;

/** Registered by {@link VerdiktExtension}. */
public final class VerdiktJUnit4Listener extends RunListener {
    private final VerdiktEvents events = new VerdiktEvents();

    @Override
    public void testStarted(Description test) {
        events.announce(test.getClassName(), test.getMethodName(), false);
    }

    @Override
    public void testFinished(Description test) {
        events.announce(test.getClassName(), test.getMethodName(), true);
    }
}
