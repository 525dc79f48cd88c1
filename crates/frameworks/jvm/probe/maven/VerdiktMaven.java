import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;

/** What the parts of the extension share. Reflection lets them fit any Maven and any Surefire. */
final class VerdiktMaven {
    private VerdiktMaven() {}

    /** One of our own `-D` options. */
    static String option(Object session, String name) {
        return VerdiktMaven.<Properties>call(session, "getUserProperties").getProperty("verdikt." + name);
    }

    /** Prints a line that the runner reads, and hides. */
    static void tell(String kind, Object value) {
        System.out.println("[verdikt] " + json(object(kind, value)));
    }

    static Map<Object, Object> object(Object... keysAndValues) {
        Map<Object, Object> object = new LinkedHashMap<>();
        for (int at = 0; at < keysAndValues.length; at += 2) {
            object.put(keysAndValues[at], keysAndValues[at + 1]);
        }
        return object;
    }

    private static String json(Object value) {
        StringJoiner parts = value instanceof Map ? new StringJoiner(",", "{", "}") : new StringJoiner(",", "[", "]");
        if (value instanceof Map) {
            ((Map<?, ?>) value).forEach((key, inner) -> parts.add(json(key) + ":" + json(inner)));
        } else if (value instanceof List) {
            ((List<?>) value).forEach(inner -> parts.add(json(inner)));
        } else if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        } else {
            StringBuilder text = new StringBuilder("\"");
            for (char c : value.toString().toCharArray()) {
                text.append(c < ' ' || c > '~' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
            }
            return text.append('"').toString();
        }
        return parts.toString();
    }

    /** What the method throws becomes the cause of an {@link IllegalStateException}. */
    @SuppressWarnings("unchecked")
    static <T> T call(Object target, String name, Object... arguments) {
        for (Method method : target.getClass().getMethods()) {
            Class<?>[] types = method.getParameterTypes();
            if (method.getName().equals(name) && types.length == arguments.length
                    && (types.length == 0 || types[0].isInstance(arguments[0]))) {
                try {
                    return (T) method.invoke(target, arguments);
                } catch (InvocationTargetException | IllegalAccessException error) {
                    throw new IllegalStateException(error.getCause());
                }
            }
        }
        throw new IllegalArgumentException("verdikt needs " + name + " of " + target.getClass());
    }

    /** A parameter of a plugin, or null if this version lacks it. */
    @SuppressWarnings("unchecked")
    static <T> T get(Object mojo, String name) {
        try {
            return (T) field(mojo.getClass(), name).get(mojo);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }

    static void set(Object mojo, String name, Object value) {
        try {
            field(mojo.getClass(), name).set(mojo, value);
        } catch (ReflectiveOperationException absent) {
            // This version has nothing to set.
        }
    }

    private static Field field(Class<?> type, String name) throws NoSuchFieldException {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException error) {
            if (type.getSuperclass() == null) {
                throw error;
            }
            return field(type.getSuperclass(), name);
        }
    }
}
