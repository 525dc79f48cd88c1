import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;

/** Gives each execution of Surefire its tests and our listeners, and tells the runner how it ended. */
public final class VerdiktSurefire implements MojoExecutionListener {
    private static final String TESTNG = "org.testng:testng";

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) {
        Object execution = VerdiktMaven.call(event, "getExecution");
        if (!"maven-surefire-plugin".equals(VerdiktMaven.call(execution, "getArtifactId"))
                || !"test".equals(VerdiktMaven.call(execution, "getGoal"))) {
            return;
        }
        Object session = VerdiktMaven.call(event, "getSession");
        Object mojo = VerdiktMaven.call(event, "getMojo");
        File folder = VerdiktMaven.call(VerdiktMaven.call(event, "getProject"), "getBasedir");
        String patterns = selection(session, folder + "\t" + VerdiktMaven.call(execution, "getExecutionId") + "\t");
        if (patterns != null) {
            VerdiktMaven.set(mojo, "test", patterns);
        }
        if (!"".equals(patterns)) {
            boolean records = new File(VerdiktMaven.option(session, "run"), "packages").exists();
            addListeners(session, mojo, records);
            if (records) {
                addAgent(session, mojo);
            }
            run(session, mojo);
        }
        VerdiktMaven.set(mojo, "skip", true);
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {}

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {}

    /**
     * Runs Surefire here, so that its failure can fail the build without keeping later modules from their
     * tests. `maven.test.failure.ignore` would lose the exit status, even that of a dead JVM.
     */
    private static void run(Object session, Object mojo) {
        VerdiktMaven.set(mojo, "testFailureIgnore", false);
        // Results are read from the plain XML report, which has the names that tests are selected by.
        VerdiktMaven.set(mojo, "disableXmlReport", false);
        VerdiktMaven.set(mojo, "statelessTestsetReporter", null);
        File reports = VerdiktMaven.get(mojo, "reportsDirectory");
        Integer mostFailures = VerdiktMaven.get(mojo, "skipAfterFailureCount");
        VerdiktMaven.tell("started", VerdiktMaven.object(
                "reports", reports, "most_failures", mostFailures, "is_testng", uses(mojo, TESTNG)));
        Throwable failure = null;
        try {
            VerdiktMaven.call(mojo, "execute");
        } catch (IllegalStateException wrapped) {
            failure = wrapped.getCause();
            VerdiktMaven.call(VerdiktMaven.call(session, "getResult"), "addException", failure);
        }
        String message = failure == null ? null : String.valueOf(failure.getMessage());
        VerdiktMaven.tell("ended", VerdiktMaven.object("reports", reports, "failure", message));
    }

    /** The rest of the line that starts so in the runner's file, or null. */
    private static String selection(Object session, String start) {
        File file = new File(VerdiktMaven.option(session, "run"), "tests");
        try {
            List<String> lines = file.exists() ? Files.readAllLines(file.toPath()) : new ArrayList<>();
            return lines.stream().filter(line -> line.startsWith(start))
                    .map(line -> line.substring(start.length())).findFirst().orElse(null);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static boolean uses(Object mojo, String library) {
        return VerdiktMaven.<Map<String, ?>>get(mojo, "projectArtifactMap").containsKey(library);
    }

    /** The agent's classes go on the boot classpath, where those of any loader can call them. */
    private static void addAgent(Object session, Object mojo) {
        String folder = VerdiktMaven.option(session, "run");
        File classes = new File(new File(VerdiktMaven.option(session, "listeners")).getParentFile(), "agent");
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Premain-Class", "VerdiktAgent");
        manifest.getMainAttributes().putValue("Boot-Class-Path", classes.toURI().toASCIIString().substring("file:".length()));
        try {
            File jar = File.createTempFile("agent", ".jar", new File(folder));
            new JarOutputStream(new FileOutputStream(jar), manifest).close();
            // It comes last, so that JaCoCo sees each class as it was compiled.
            String own = VerdiktMaven.get(mojo, "argLine");
            VerdiktMaven.set(mojo, "argLine", (own == null ? "" : own) + " \"-javaagent:" + jar + "=" + folder + "\"");
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static void addListeners(Object session, Object mojo, boolean records) {
        // It is an array, or in old versions a list.
        Object own = VerdiktMaven.get(mojo, "additionalClasspathElements");
        List<Object> classpath = new ArrayList<>();
        if (own != null) {
            classpath.addAll(own instanceof List ? (List<?>) own : Arrays.asList((Object[]) own));
        }
        classpath.add(VerdiktMaven.option(session, "listeners"));
        try {
            VerdiktMaven.set(mojo, "additionalClasspathElements", classpath.toArray(new String[0]));
        } catch (IllegalArgumentException isList) {
            VerdiktMaven.set(mojo, "additionalClasspathElements", classpath);
        }

        // Other providers take the same property for their own kind of listener, so it is set only when needed.
        boolean isNeeded = records || VerdiktMaven.option(session, "timeout") != null;
        if (isNeeded && uses(mojo, "junit:junit") && !uses(mojo, TESTNG)) {
            Properties properties = VerdiktMaven.get(mojo, "properties");
            properties = properties == null ? new Properties() : properties;
            properties.merge("listener", "VerdiktJUnit4Listener", (theirs, ours) -> theirs + "," + ours);
            VerdiktMaven.set(mojo, "properties", properties);
        }
    }
}
