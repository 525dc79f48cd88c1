import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** The JUnit Platform finds this on the classpath by itself. */
public final class VerdiktPlatformListener implements TestExecutionListener {
    private final VerdiktEvents events = VerdiktEvents.INSTANCE;
    private TestPlan plan;

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
    }

    @Override
    public void executionStarted(TestIdentifier node) {
        announce(node, events::testStarted, events::classStarted);
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
        announce(node, events::testFinished, events::classFinished);
    }

    private void announce(TestIdentifier node, BiConsumer<String, String> ofTest, Consumer<String> ofClass) {
        TestSource source = node.getSource().orElse(null);
        if (source instanceof MethodSource && node.isTest()) {
            ofTest.accept(((MethodSource) source).getClassName(), ((MethodSource) source).getMethodName());
        } else if (source instanceof ClassSource && classOfFirstTest(node) != null) {
            ofClass.accept(classOfFirstTest(node));
        }
    }

    /** An outer class that is set up only for a nested one counts as that, so that a restart leaves it out. */
    private String classOfFirstTest(TestIdentifier node) {
        TestSource source = node.getSource().orElse(null);
        if (source instanceof MethodSource) {
            return ((MethodSource) source).getClassName();
        }
        return plan.getChildren(node).stream().map(this::classOfFirstTest).filter(Objects::nonNull).findFirst().orElse(null);
    }
}
