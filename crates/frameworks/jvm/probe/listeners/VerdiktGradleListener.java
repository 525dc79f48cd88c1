import org.junit.runner.Description;
import org.junit.runner.notification.RunNotifier;

/** The listener for Gradle's `useJUnit()`. With JUnit 4.13, it also follows the set-up of classes. */
public final class VerdiktGradleListener extends VerdiktJUnit4Listener {
    private static Object joined;

    /** {@link VerdiktJUnit4Agent} has this called whenever a notifier gets a listener. */
    public static synchronized void join(Object notifier) {
        // A test may run JUnit itself.
        if (notifier != joined && VerdiktEvents.INSTANCE.isIdle()) {
            joined = notifier;
            ((RunNotifier) notifier).addListener(new VerdiktGradleListener());
        }
    }

    @Override
    public void testSuiteStarted(Description suite) {
        VerdiktEvents.INSTANCE.classStarted(classOfFirstTest(suite));
    }

    @Override
    public void testSuiteFinished(Description suite) {
        VerdiktEvents.INSTANCE.classFinished(classOfFirstTest(suite));
    }

    /** Some runners add a case's arguments, as in `adds(1, 2)`. Gradle's filter needs the method. */
    @Override
    String methodOf(Description test) {
        return test.getMethodName() == null ? null : test.getMethodName().replaceFirst("(?s)(?<! )\\(.*", "");
    }

    /** The suites of a parameterised class have names such as `[0]`. */
    private static String classOfFirstTest(Description node) {
        return node.getChildren().isEmpty() ? node.getClassName() : classOfFirstTest(node.getChildren().get(0));
    }
}
