(ns verdikt.early.hooks
  "Sees what this JVM reads and is about to change. It adds a call to the few methods that all such work goes
  through, which needs no Security Manager."
  (:require [verdikt.cache.codec :as codec])
  (:import (clojure.asm ClassReader ClassVisitor ClassWriter MethodVisitor Opcodes)
           (java.lang.instrument ClassFileTransformer Instrumentation)
           (java.nio.charset StandardCharsets)
           (java.util.function Consumer)))

(defn- all [call names]
  (zipmap names (repeat call)))

(def ^:private outside
  "For each method, by its name or its signature: what it does, and up to two locals that say what to."
  {"java/io/File" (merge (all [:found 0] ["exists" "isFile" "isDirectory" "getCanonicalPath"])
                         (all [:measured 0] ["length" "lastModified" "canRead" "canWrite" "canExecute"])
                         (all [:listing 0] ["list" "listFiles"])
                         (all [:write 0] ["createNewFile" "createTempFile" "delete" "mkdir" "renameTo" "setLastModified"
                                          "setReadOnly" "setWritable" "setReadable" "setExecutable"]))
   "java/io/FileInputStream" {"open" [:opened 1]}
   "java/io/FileOutputStream" {"open" [:write 1]}
   "java/io/RandomAccessFile" {"open" [:random-access 1 [2]]}
   "java/nio/file/Files" {"setAttribute" [:write 0]}
   "sun/nio/fs/UnixPath" {"getByteArrayForSysCalls" [:opened 0]}
   "sun/nio/fs/UnixChannelFactory$Flags" {"toFlags" [:channel nil 0]}
   "sun/nio/fs/UnixFileSystemProvider" (merge {"newDirectoryStream" [:listing 1]}
                                              (all [:write 1] ["createDirectory" "implDelete" "copy" "move" "createLink"
                                                               "createSymbolicLink"]))
   "sun/nio/fs/UnixFileAttributeViews$Basic" {"setTimes" [:write]}
   "sun/nio/fs/UnixFileAttributeViews$Posix" (all [:write] ["setMode" "setOwners"])
   "sun/nio/ch/FileChannelImpl" (all [:write] ["lock" "tryLock"])
   "sun/nio/ch/Net" (all [:network] ["bind" "connect" "socket" "serverSocket"])
   "java/net/Socket" (all [:network] ["bind" "connect"])
   "java/net/ServerSocket" {"bind" [:network]}
   "java/net/DatagramSocket" (all [:network] ["bind" "connect" "send"])
   "java/net/InetAddress" (all [:network] ["getAddressesFromNameService" "getHostFromNameService" "isReachable"])
   "java/lang/ProcessBuilder" {"start" [:process]}
   "java/lang/ProcessHandleImpl" {"destroyProcess" [:process]}
   "java/lang/Runtime" (merge (all [:exit] ["exit" "halt"]) (all [:native 1] ["load0" "loadLibrary0"]))
   "java/lang/Thread" {"start" [:thread 0]}
   "clojure/lang/Reflector" {"invokeMatchingMethod" [:reflection 0]}
   "java/util/Date" {"<init>()V" [:clock]}
   "java/util/Calendar" {"createCalendar" [:clock]}
   "java/util/GregorianCalendar" {"<init>(Ljava/util/TimeZone;Ljava/util/Locale;)V" [:clock]}
   "java/time/Clock$SystemClock" (all [:clock] ["instant" "millis"])
   "java/time/Instant" {"now()Ljava/time/Instant;" [:clock]}})

(def ^:private in-newer-jdks
  {"sun/nio/ch/UnixDomainSockets" (all [:network] ["bind" "connect"])
   "jdk/internal/foreign/abi/AbstractLinker" {"downcallHandle" [:native]}})

(def api
  "The newest that this release of Clojure's bytecode library has."
  (apply max (for [^java.lang.reflect.Field field (.getFields Opcodes) :when (re-find #"^ASM\d" (.getName field))]
               (.get field nil))))

(defn- emit-call
  "A local in a vector is an int. One that the method does not have, or that is no object, is passed as nil."
  [^MethodVisitor code [kind a b] objects]
  (.visitLdcInsn code (name kind))
  (doseq [local [a b]]
    (cond (vector? local) (doto code
                            (.visitVarInsn Opcodes/ILOAD (local 0))
                            (.visitMethodInsn Opcodes/INVOKESTATIC "java/lang/Integer" "valueOf" "(I)Ljava/lang/Integer;" false))
          (get objects local) (.visitVarInsn code Opcodes/ALOAD local)
          :else (.visitInsn code Opcodes/ACONST_NULL)))
  (.visitMethodInsn code Opcodes/INVOKESTATIC "verdikt/Agent" "see" "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)V" false))

(defn- object-locals [access descriptor]
  (into (if (zero? (bit-and access Opcodes/ACC_STATIC)) [true] [])
        (mapcat (fn [^clojure.asm.Type type] (repeat (.getSize type) (<= clojure.asm.Type/ARRAY (.getSort type)))))
        (clojure.asm.Type/getArgumentTypes ^String descriptor)))

(defn rewrite
  "`change` is given the visitor of each method, its access, name and descriptor, and returns another.
  The library refuses class files newer than itself, although it can copy them."
  [^bytes original change]
  (let [reader (ClassReader. ^bytes (doto (aclone original) (aset 7 (byte (min 52 (aget original 7))))))
        writer (ClassWriter. reader ClassWriter/COMPUTE_MAXS)]
    (.accept reader
             (proxy [ClassVisitor] [api writer]
               (visitMethod [access method descriptor signature exceptions]
                 (change (.visitMethod writer access method descriptor signature exceptions) access method descriptor)))
             0)
    (doto (.toByteArray writer) (aset 7 (aget original 7)))))

(defn- at-entries
  "Adds the name of each method that it changes to `done`."
  [methods done]
  (fn [^MethodVisitor code access method descriptor]
    (if-some [[known call] (or (find methods (str method descriptor)) (find methods method))]
      (proxy [MethodVisitor] [api code]
        (visitCode []
          (.visitCode code)
          (emit-call code call (object-locals access descriptor))
          (swap! done conj known)))
      code)))

(def ^:private clock-methods #{"currentTimeMillis" "nanoTime"})

(defn- at-clock-calls
  "The methods that read the clock are native, so their callers are changed."
  [^MethodVisitor code _access _method _descriptor]
  (proxy [MethodVisitor] [api code]
    (visitMethodInsn [opcode owner method descriptor interface?]
      (when (and (= "java/lang/System" owner) (clock-methods method))
        (emit-call code [:clock] nil))
      (.visitMethodInsn code opcode owner method descriptor interface?))))

(defn- reads-clock? [^bytes bytes]
  (let [text (String. bytes StandardCharsets/ISO_8859_1)]
    (some #(.contains text %) clock-methods)))

(defn- agent-field ^java.lang.reflect.Field [field]
  (.getField (Class/forName "verdikt.Agent") field))

(defn instrumentation ^Instrumentation []
  (.get (agent-field "instrumentation") nil))

(def ^:private ^ThreadLocal unseen (ThreadLocal.))

(defn unwatched
  "Calls `f`, and sees nothing that this thread does meanwhile."
  [f]
  (let [before (.get unseen)]
    (.set unseen true)
    (try (f) (finally (.set unseen before)))))

(defn- pipe?
  "Reading from one takes its data away. Devices such as /dev/urandom have enough."
  [^String path]
  (let [file (java.io.File. path)]
    (and (not (.isFile file)) (.exists file) (not (.isDirectory file)) (not (.startsWith path "/dev/")))))

(defn- plain-kind
  "Tells a write from a read, where one method does both."
  [kind a b]
  (case kind
    :opened (if (pipe? (str a)) :pipe kind)
    :reflection (when (clock-methods a) :clock)
    :random-access (if (= 1 b) :opened :write)
    :channel (when (some #{"WRITE" "APPEND" "DELETE_ON_CLOSE"} (map str b)) :write)
    ;; The JDK's own libraries act only through the methods above.
    :native (when-not (some-> ^Class a .getName (->> (re-find #"^(java|jdk|sun|com\.sun)\."))) :native)
    kind))

(def effects
  "What could be seen from outside, or could not be watched."
  {:write "a write" :network "a use of the network" :process "another process" :exit "an exit" :native "native code"
   :pipe "a read from a pipe"})

(defn start
  "Calls `listen` with the kind and the two subjects of each access, on the thread that is about to make it.
  `more` has further methods to watch. Returns a function that ends it or hands it over to another listener, or
  throws if this JDK cannot be watched."
  [more listen]
  (let [^ThreadLocal unseen unseen
        find-class #(try (Class/forName (.replace ^String % "/" ".") false (ClassLoader/getSystemClassLoader))
                         (catch ClassNotFoundException _ nil))
        watched (merge-with merge outside (into {} (filter (comp find-class key)) in-newer-jdks) more)
        done (zipmap (keys watched) (repeatedly #(atom #{})))
        transformer (reify ClassFileTransformer
                      (transform [_ loader class-name _class _domain original]
                        (unwatched
                         #(if-some [methods (watched class-name)]
                            (rewrite original (at-entries methods (done class-name)))
                            (when (and loader class-name (reads-clock? original) (not (re-find #"^verdikt/(?!def\d)" class-name)))
                              ;; A class that cannot be changed is taken to read the clock at once.
                              (try (rewrite original at-clock-calls) (catch RuntimeException _ (listen :clock nil nil) nil)))))))
        ;; This must use no var, as those may be watched.
        listener #(reify Consumer
                    (accept [_ access]
                      (when (nil? (.get unseen))
                        (.set unseen true)
                        (try (let [a (aget ^objects access 1), b (aget ^objects access 2)]
                               (when-some [kind (plain-kind (keyword (aget ^objects access 0)) a b)]
                                 (% kind a b)))
                             (finally (.set unseen nil))))))
        stop (fn [& [successor]]
               (.set (agent-field "listener") nil (some-> successor listener))
               (.removeTransformer (instrumentation) transformer))]
    ;; A transformer must not have to load the classes that it is made of.
    (doseq [change [at-clock-calls (at-entries (outside "java/util/Date") (atom #{}))]]
      (rewrite (codec/drain (ClassLoader/getSystemResourceAsStream "java/util/Date.class")) change))
    (let [classes (into-array Class (keep find-class (keys watched)))]
      (.addTransformer (instrumentation) transformer true)
      (.retransformClasses (instrumentation) classes))
    (doseq [[class-name methods] watched, method (remove @(done class-name) (keys methods))]
      (stop)
      (throw (UnsupportedOperationException. (str "there is no " class-name "." method))))
    (.set (agent-field "listener") nil (listener listen))
    stop))
