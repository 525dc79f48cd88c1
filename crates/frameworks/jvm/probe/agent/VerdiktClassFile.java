import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Puts calls at the start of methods. No JDK has a library for this that every other has too.
 * See https://docs.oracle.com/javase/specs/jvms/se21/html/jvms-4.html.
 */
final class VerdiktClassFile {
    /** Its length is a multiple of 4, which keeps switches aligned. Jumps are relative, and so stay as they are. */
    private static final int CALL_LENGTH = 8;
    private static final int UTF8 = 1, INTEGER = 3, CLASS = 7, FIELD = 9, METHOD = 10, INTERFACE_METHOD = 11, NAME_AND_TYPE = 12;
    /** The sizes of constants by their tags. */
    private static final int[] SIZES = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
    private static final int LDC_W = 0x13, ALOAD_0 = 0x2a, GETSTATIC = 0xb2, PUTSTATIC = 0xb3, GETFIELD = 0xb4, PUTFIELD = 0xb5;
    private static final int INVOKESTATIC = 0xb8, INVOKEINTERFACE = 0xb9;
    private static final Pattern CACHE = Pattern.compile("Cache|Memo[^r]|Lazy|Store|Registry|Pool|Holder");
    private static final Pattern CONTAINER =
            Pattern.compile(CACHE + "|^\\[|Map|Set;|List|Collection|Table|table|Queue|Deque|Atomic|ThreadLocal|ClassValue|Reference|Supplier|Future");

    private final byte[] bytes;
    private final ByteBuffer in;
    /** Where each constant starts. */
    private final int[] constants;
    private final int poolEnd;
    private final ByteArrayOutputStream added = new ByteArrayOutputStream();
    private int constantCount;

    VerdiktClassFile(byte[] original) {
        bytes = original.clone();
        in = ByteBuffer.wrap(bytes);
        constants = new int[constantCount = in.getChar(8)];
        int at = 10;
        for (int index = 1; index < constants.length; index++) {
            constants[index] = at;
            index += SIZES[bytes[at]] == 8 ? 1 : 0;
            at += 1 + SIZES[bytes[at]] + (bytes[at] == UTF8 ? in.getChar(at + 1) : 0);
        }
        poolEnd = at;
    }

    /** The class, with each method made to call {@link VerdiktUsage#entered}. */
    byte[] instrumented() throws IOException {
        String owner = text(part(in.getChar(poolEnd + 2), 0));
        int methods = afterMembers(poolEnd + 8 + 2 * in.getChar(poolEnd + 6));
        int end = afterMembers(methods);
        int sourceFile = attribute(end, "SourceFile");
        String source = sourceFile < 0 ? null : owner.substring(0, owner.lastIndexOf('/') + 1) + text(in.getChar(sourceFile + 6));
        int callee = addMethod("VerdiktUsage", "entered", "(I)V");
        ByteArrayOutputStream rest = new ByteArrayOutputStream();
        List<VerdiktMethod> siblings = new ArrayList<>();
        int copied = poolEnd;
        for (int left = in.getChar(methods), at = methods + 2; left > 0; left--, at = afterAttributes(at + 6)) {
            int code = attribute(at + 6, "Code");
            VerdiktMethod method = new VerdiktMethod(owner, text(in.getChar(at + 2)), source, siblings);
            if (code >= 0 && method.isWatched()) {
                siblings.add(method);
                read(code, method);
                byte[] changed = withCall(code, ByteBuffer.allocate(CALL_LENGTH).put((byte) LDC_W)
                        .putChar((char) add(INTEGER, 4, VerdiktUsage.register(method))).put((byte) INVOKESTATIC).putChar((char) callee));
                rest.write(bytes, copied, code + 2 - copied);
                writeSized(changed, new DataOutputStream(rest));
                copied = afterAttribute(code);
            }
        }
        return assembled(rest, copied);
    }

    /** The class, with one method made to pass `this` to a static method first. Null if it lacks that method. */
    byte[] passingItself(String method, String calleeClass, String calleeMethod) throws IOException {
        int methods = afterMembers(poolEnd + 8 + 2 * in.getChar(poolEnd + 6));
        for (int left = in.getChar(methods), at = methods + 2; left > 0; left--, at = afterAttributes(at + 6)) {
            if (text(in.getChar(at + 2)).equals(method)) {
                int code = attribute(at + 6, "Code");
                int callee = addMethod(calleeClass, calleeMethod, "(Ljava/lang/Object;)V");
                ByteBuffer call = ByteBuffer.allocate(CALL_LENGTH).put((byte) ALOAD_0).put((byte) INVOKESTATIC).putChar((char) callee);
                ByteArrayOutputStream rest = new ByteArrayOutputStream();
                rest.write(bytes, poolEnd, code + 2 - poolEnd);
                writeSized(withCall(code, call), new DataOutputStream(rest));
                return assembled(rest, afterAttribute(code));
            }
        }
        return null;
    }

    /** `rest` is what follows the constants, up to the place `copied` in the original. */
    private byte[] assembled(ByteArrayOutputStream rest, int copied) throws IOException {
        rest.write(bytes, copied, bytes.length - copied);
        in.putChar(8, checked(constantCount));
        return ByteBuffer.allocate(poolEnd + added.size() + rest.size())
                .put(bytes, 0, poolEnd).put(added.toByteArray()).put(rest.toByteArray()).array();
    }

    /** Finds its first line, and the state that it touches. An operand that looks like an opcode only adds to that. */
    private void read(int code, VerdiktMethod method) {
        int end = code + 14 + in.getInt(code + 10);
        int lines = attribute(end + 2 + 8 * in.getChar(end), "LineNumberTable");
        method.line = lines < 0 || in.getChar(lines + 6) == 0 ? 0 : in.getChar(lines + 10);
        for (int at = code + 14; at < end - 2; at++) {
            int opcode = bytes[at] & 0xff;
            int index = in.getChar(at + 1);
            boolean isOfMember = opcode >= GETSTATIC && opcode <= INVOKEINTERFACE && index < constants.length;
            int tag = isOfMember && constants[index] > 0 ? bytes[constants[index]] : 0;
            if (tag == METHOD || tag == INTERFACE_METHOD) {
                method.hasStaticState |= CACHE.matcher(text(part(part(index, 0), 0))).find();
            } else if (tag == FIELD && !text(part(part(index, 1), 0)).startsWith("$")) {
                boolean isContainer = CONTAINER.matcher(text(part(part(index, 1), 1))).find();
                method.hasStaticState |= opcode == PUTSTATIC || opcode == GETSTATIC && isContainer;
                method.hasInstanceState |= opcode == PUTFIELD || opcode == GETFIELD && isContainer;
            }
        }
    }

    /** The contents of a `Code` attribute, with every offset moved past the call. */
    private byte[] withCall(int code, ByteBuffer call) throws IOException {
        ByteArrayOutputStream result = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(result);
        int length = in.getInt(code + 10);
        out.writeShort(Math.max(1, in.getChar(code + 6)));
        out.writeShort(in.getChar(code + 8));
        out.writeInt(checked(length + CALL_LENGTH));
        out.write(call.array());
        int handlers = code + 14 + length;
        int attributes = handlers + 2 + 8 * in.getChar(handlers);
        for (int at = handlers + 2; at < attributes; at += 8) {
            move(at);
            move(at + 2);
            move(at + 4);
        }
        out.write(bytes, code + 14, attributes + 2 - (code + 14));
        for (int left = in.getChar(attributes), at = attributes + 2; left > 0; left--, at = afterAttribute(at)) {
            String name = text(in.getChar(at));
            int step = name.equals("LineNumberTable") ? 4 : name.startsWith("LocalVariable") ? 10 : 0;
            for (int entry = at + 8; step > 0 && entry < afterAttribute(at); entry += step) {
                // What starts with the method still does.
                if (in.getChar(entry) > 0 || step == 10) {
                    move(in.getChar(entry) > 0 ? entry : entry + 2);
                }
            }
            out.writeShort(in.getChar(at));
            writeSized(name.equals("StackMapTable") ? movedFrames(at) : Arrays.copyOfRange(bytes, at + 6, afterAttribute(at)), out);
        }
        return result.toByteArray();
    }

    /** Only the first frame has an absolute offset, apart from those of objects that are not yet constructed. */
    private byte[] movedFrames(int table) {
        int first = table + 8;
        int end = afterAttribute(table);
        for (int at = first; at < end; ) {
            int kind = bytes[at] & 0xff;
            at += kind < 128 ? 1 : 3;
            if (kind == 255) {
                at = moveTypes(at + 2, in.getChar(at));
                at = moveTypes(at + 2, in.getChar(at));
            } else {
                at = moveTypes(at, kind >= 64 && kind <= 247 ? 1 : Math.max(0, kind - 251));
            }
        }
        int kind = first < end ? bytes[first] & 0xff : -1;
        if (kind >= 0 && kind < 128) {
            return ByteBuffer.allocate(end - first + 4).put(bytes, table + 6, 2).put((byte) (kind < 64 ? 251 : 247))
                    .putChar((char) (kind % 64 + CALL_LENGTH)).put(bytes, first + 1, end - first - 1).array();
        } else if (kind >= 0) {
            move(first + 1);
        }
        return Arrays.copyOfRange(bytes, table + 6, end);
    }

    private int moveTypes(int start, int count) {
        int at = start;
        for (int left = count; left > 0; left--, at += bytes[at] >= 7 ? 3 : 1) {
            if (bytes[at] == 8) {
                move(at + 1);
            }
        }
        return at;
    }

    private void move(int at) {
        in.putChar(at, (char) (in.getChar(at) + CALL_LENGTH));
    }

    /** The place of the attribute in a list of them, or -1. */
    private int attribute(int list, String name) {
        for (int left = in.getChar(list), at = list + 2; left > 0; left--, at = afterAttribute(at)) {
            if (text(in.getChar(at)).equals(name)) {
                return at;
            }
        }
        return -1;
    }

    private int afterAttribute(int at) {
        return at + 6 + in.getInt(at + 2);
    }

    private int afterAttributes(int list) {
        int at = list + 2;
        for (int left = in.getChar(list); left > 0; left--) {
            at = afterAttribute(at);
        }
        return at;
    }

    private int afterMembers(int list) {
        int at = list + 2;
        for (int left = in.getChar(list); left > 0; left--) {
            at = afterAttributes(at + 6);
        }
        return at;
    }

    /** The first or the second of the constants that one refers to. */
    private int part(int index, int nth) {
        return in.getChar(constants[index] + 1 + 2 * nth);
    }

    private String text(int index) {
        return new String(bytes, constants[index] + 3, part(index, 0), StandardCharsets.UTF_8);
    }

    private int addText(String text) throws IOException {
        added.write(UTF8);
        new DataOutputStream(added).writeUTF(text);
        return constantCount++;
    }

    private int addMethod(String owner, String name, String type) throws IOException {
        return addPair(METHOD, add(CLASS, 2, addText(owner)), addPair(NAME_AND_TYPE, addText(name), addText(type)));
    }

    private int addPair(int tag, int first, int second) {
        return add(tag, 4, first << 16 | second);
    }

    private int add(int tag, int size, int value) {
        added.write(tag);
        added.write(ByteBuffer.allocate(4).putInt(value).array(), 4 - size, size);
        return constantCount++;
    }

    private static void writeSized(byte[] contents, DataOutputStream out) throws IOException {
        out.writeInt(contents.length);
        out.write(contents);
    }

    private static char checked(int size) throws IOException {
        if (size > Character.MAX_VALUE) {
            throw new IOException("the class has no room for the calls");
        }
        return (char) size;
    }
}
