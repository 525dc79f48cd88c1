import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;

/** One module's effective settings: with its parents, profiles and properties applied. */
final class VerdiktModule {
    /** `mvn test` reaches the executions in these phases. One without a phase is in the last. */
    private static final List<String> PHASES = Arrays.asList("test-compile", "process-test-classes", "test", null);

    private final Object project;
    private final File folder;
    private final Properties properties = new Properties();
    /** The files that the settings came from. */
    private final List<File> inputs = new ArrayList<>();

    VerdiktModule(Object session, Object project) {
        this.project = project;
        folder = VerdiktMaven.call(project, "getBasedir");
        properties.putAll(VerdiktMaven.<Properties>call(project, "getProperties"));
        properties.putAll(VerdiktMaven.<Properties>call(session, "getSystemProperties"));
        properties.putAll(VerdiktMaven.<Properties>call(session, "getUserProperties"));
        for (Object pom = project; pom != null; pom = VerdiktMaven.call(pom, "getParent")) {
            inputs.add(VerdiktMaven.call(pom, "getFile"));
        }
        inputs.add(VerdiktMaven.call(VerdiktMaven.call(session, "getRequest"), "getUserSettingsFile"));
        inputs.removeIf(file -> file == null);
    }

    Object describe() {
        List<Object> sources = new ArrayList<>(VerdiktMaven.<List<?>>call(project, "getTestCompileSourceRoots"));
        List<Object> executions = new ArrayList<>();
        for (Object plugin : VerdiktMaven.<List<?>>call(project, "getBuildPlugins")) {
            boolean isSurefire = "maven-surefire-plugin".equals(VerdiktMaven.call(plugin, "getArtifactId"));
            for (Object execution : VerdiktMaven.<List<?>>call(plugin, "getExecutions")) {
                List<?> goals = VerdiktMaven.call(execution, "getGoals");
                if (goals.contains("add-test-source")) {
                    sources.addAll(setting(execution, "sources", "sources"));
                } else if (isSurefire && goals.contains("test") && runs(execution)) {
                    executions.add(describe(execution, VerdiktMaven.call(plugin, "getVersion")));
                }
            }
        }
        return VerdiktMaven.object("folder", folder, "sources", sources, "executions", executions, "inputs", inputs);
    }

    private boolean runs(Object execution) {
        return PHASES.contains(VerdiktMaven.<String>call(execution, "getPhase"))
                && !setting(execution, "skipTests", "skipTests").contains("true")
                && !setting(execution, "skip", "maven.test.skip").contains("true");
    }

    private Object describe(Object execution, String version) {
        // TestNG's own files may name any class.
        boolean hasSuites = !setting(execution, "suiteXmlFiles", "surefire.suiteXmlFiles").isEmpty();
        return VerdiktMaven.object(
                "id", VerdiktMaven.call(execution, "getId"),
                "version", String.valueOf(version),
                "scans_dependencies", !setting(execution, "dependenciesToScan", "dependenciesToScan").isEmpty(),
                "includes", hasSuites ? Arrays.asList("*") : patterns(execution, "includes"),
                "excludes", patterns(execution, "excludes"),
                "groups", String.join(",", setting(execution, "groups", "groups")),
                "excluded_groups", String.join(",", setting(execution, "excludedGroups", "excludedGroups")));
    }

    private List<String> patterns(Object execution, String name) {
        List<String> patterns = setting(execution, name, "surefire." + name);
        for (String path : setting(execution, name + "File", "surefire." + name + "File")) {
            File file = folder.toPath().resolve(path).toFile();
            inputs.add(file);
            try {
                Files.readAllLines(file.toPath()).stream().filter(line -> !line.startsWith("#")).forEach(patterns::add);
            } catch (IOException missing) {
                // Surefire reports it.
            }
        }
        return patterns;
    }

    /** The values of a plugin's parameter: as configured, or else from its property. */
    private List<String> setting(Object execution, String name, String property) {
        Object configuration = VerdiktMaven.call(execution, "getConfiguration");
        Object element = configuration == null ? null : VerdiktMaven.call(configuration, "getChild", name);
        List<String> values = new ArrayList<>();
        if (element != null) {
            values.add(VerdiktMaven.call(element, "getValue"));
            for (Object child : VerdiktMaven.<Object[]>call(element, "getChildren")) {
                values.add(VerdiktMaven.call(child, "getValue"));
            }
        }
        values.removeIf(value -> value == null);
        if (values.isEmpty() && properties.containsKey(property)) {
            values.add(properties.getProperty(property));
        }
        // A property that is still unresolved has no value.
        values.removeIf(value -> value.trim().isEmpty() || value.contains("${"));
        return values;
    }
}
