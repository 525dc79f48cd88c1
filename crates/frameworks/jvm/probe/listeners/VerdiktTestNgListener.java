import org.testng.IInvokedMethod;
import org.testng.IInvokedMethodListener;
import org.testng.ITestResult;

/** TestNG finds this on the classpath by itself. */
public final class VerdiktTestNgListener implements IInvokedMethodListener {
    private final VerdiktEvents events = VerdiktEvents.INSTANCE;

    @Override
    public void beforeInvocation(IInvokedMethod method, ITestResult result) {
        events.testStarted(result.getTestClass().getName(), nameOf(method));
    }

    @Override
    public void afterInvocation(IInvokedMethod method, ITestResult result) {
        events.testFinished(result.getTestClass().getName(), nameOf(method));
    }

    private static String nameOf(IInvokedMethod method) {
        return method.isTestMethod() ? method.getTestMethod().getMethodName() : VerdiktEvents.WHOLE_CLASS;
    }
}
