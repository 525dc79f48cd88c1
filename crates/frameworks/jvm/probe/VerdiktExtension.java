import java.io.Reader;
import java.io.StringReader;
import java.util.List;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;

/**
 * Only a POM can give Surefire a JUnit 4 listener, so this adds one to the POMs in Maven's memory.
 * Reflection spares it Maven's libraries when it is compiled.
 */
public final class VerdiktExtension extends AbstractMavenLifecycleParticipant {
    private static final String SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin";
    private static final String SETTINGS = "<configuration><properties><property><name>listener</name>"
            + "<value>VerdiktJUnit4Listener</value></property></properties></configuration>";

    @Override
    public void afterProjectsRead(MavenSession session) {
        try {
            for (Object project : (List<?>) get(session, "getProjects")) {
                String dependencies = get(project, "getDependencies").toString();
                Object plugin = project.getClass().getMethod("getPlugin", String.class).invoke(project, SUREFIRE);
                if (plugin != null && dependencies.contains("artifactId=junit,") && !dependencies.contains("testng")) {
                    for (Object execution : (List<?>) get(plugin, "getExecutions")) {
                        addListener(execution);
                    }
                }
            }
        } catch (ReflectiveOperationException | LinkageError ignored) {
            // Without the listener, whole classes are timed.
        }
    }

    /** An execution that has properties of its own is left as it is. */
    private static void addListener(Object execution) throws ReflectiveOperationException {
        Class<?> builder = Class.forName("org.codehaus.plexus.util.xml.Xpp3DomBuilder");
        Object ours = builder.getMethod("build", Reader.class).invoke(null, new StringReader(SETTINGS));
        Class<?> dom = ours.getClass();
        Object theirs = get(execution, "getConfiguration");
        if (theirs == null || dom.getMethod("getChild", String.class).invoke(theirs, "properties") == null) {
            Object merged = dom.getMethod("mergeXpp3Dom", dom, dom).invoke(null, ours, theirs);
            execution.getClass().getMethod("setConfiguration", Object.class).invoke(execution, merged);
        }
    }

    private static Object get(Object from, String getter) throws ReflectiveOperationException {
        return from.getClass().getMethod(getter).invoke(from);
    }
}
