import java.util.ArrayList;
import java.util.List;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.execution.MavenSession;

/** Tells the runner the settings of the build's modules, as soon as Maven has read them. */
public final class VerdiktModules extends AbstractMavenLifecycleParticipant {
    @Override
    public void afterProjectsRead(MavenSession session) {
        List<Object> modules = new ArrayList<>();
        String getter = VerdiktMaven.option(session, "narrowed") == null ? "getProjects" : "getAllProjects";
        for (Object project : VerdiktMaven.<List<?>>call(session, getter)) {
            modules.add(new VerdiktModule(session, project).describe());
        }
        VerdiktMaven.tell("modules", modules);
        if (VerdiktMaven.option(session, "describe") != null) {
            throw new IllegalStateException("verdikt asked only for the settings");
        }
    }
}
