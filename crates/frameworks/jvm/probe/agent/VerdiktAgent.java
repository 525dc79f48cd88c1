import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.HashSet;
import java.util.Set;

/** For `--changed`: makes each method of the project's classes tell {@link VerdiktUsage} when it is entered. */
public final class VerdiktAgent implements ClassFileTransformer {
    /** These keep the project's objects from one test class to the next, or judge code without running it. */
    private static final String[] OPAQUE_LIBRARIES = {
        "org/springframework/test/", "io/quarkus/test/", "io/micronaut/test/", "org/jboss/arquillian/",
        "org/testcontainers/", "com/tngtech/archunit/",
    };

    private final Set<String> packages;
    private final Set<String> snapshots = new HashSet<>();

    private VerdiktAgent(Set<String> packages) {
        this.packages = packages;
    }

    public static void premain(String folder, Instrumentation jvm) throws IOException {
        VerdiktUsage.start(File.createTempFile("used", "", new File(folder)));
        jvm.addTransformer(new VerdiktAgent(new HashSet<>(Files.readAllLines(new File(folder, "packages").toPath()))));
        for (Class<?> loaded : jvm.getAllLoadedClasses()) {
            if (loaded.getName().equals("java.lang.ProcessBuilder")) {
                VerdiktUsage.loseSight();
            }
        }
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        try {
            if (loader == null || name == null) {
                return "java/lang/ProcessBuilder".equals(name) ? new VerdiktClassFile(bytes).instrumented() : null;
            }
            for (String library : OPAQUE_LIBRARIES) {
                if (name.startsWith(library)) {
                    VerdiktUsage.loseSight();
                }
            }
            noteSnapshot(domain == null ? null : domain.getCodeSource());
            if (name.startsWith("Verdikt") || !packages.contains(name.substring(0, name.lastIndexOf('/') + 1))) {
                return null;
            }
            // A loader of OSGi's kind may hide our classes from the project's.
            Class.forName("VerdiktUsage", false, loader);
            return new VerdiktClassFile(bytes).instrumented();
        } catch (Exception | LinkageError error) {
            VerdiktUsage.loseSight();
            return null;
        }
    }

    /** Any other library stays as its version was released. */
    private void noteSnapshot(CodeSource source) throws java.net.URISyntaxException {
        String path = source == null || source.getLocation() == null ? "" : source.getLocation().getPath();
        if (path.endsWith(".jar") && path.contains("SNAPSHOT")) {
            synchronized (snapshots) {
                if (snapshots.add(path)) {
                    VerdiktUsage.write("\t" + new File(source.getLocation().toURI()) + "\t0\n");
                }
            }
        }
    }
}
