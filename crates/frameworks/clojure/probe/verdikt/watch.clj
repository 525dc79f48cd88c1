(ns verdikt.watch
  "Sees which files, variables and namespaces this JVM reads, and keeps it from changing anything outside itself.
  It adds a call to the few methods of the JDK and of Clojure that all such work goes through."
  (:import (clojure.asm ClassReader ClassVisitor ClassWriter MethodVisitor Opcodes)
           (java.lang.instrument ClassFileTransformer Instrumentation)
           (java.util.concurrent ConcurrentHashMap)
           (java.util.function BiConsumer)))

(def ^:private watched
  "For each method, what it does, and which of its locals says what to."
  {"clojure/core$find_ns" {"invokeStatic" ["namespace" 0]}
   "clojure/lang/Compiler" {"lookupVar" ["symbol" 0] "maybeResolveIn" ["symbol" 1] "resolveIn" ["symbol" 1]}
   "java/io/File" {"isInvalid" ["stamp" 0] "list" ["listing" 0] "normalizedList" ["listing" 0]
                   "createNewFile" ["effect" 0] "delete" ["effect" 0] "mkdir" ["effect" 0] "renameTo" ["effect" 0]}
   "java/io/FileOutputStream" {"open" ["effect" 1]}
   "java/lang/ProcessBuilder" {"start" ["effect" 0] "environment" ["environment" nil]}
   "java/lang/System" {"getenv(Ljava/lang/String;)Ljava/lang/String;" ["variable" 0]
                       "getenv()Ljava/util/Map;" ["environment" nil]}
   "java/net/ServerSocket" {"bind" ["effect" 1]}
   "java/net/Socket" {"connect" ["effect" 1]}
   "java/nio/file/spi/FileSystemProvider" {"newOutputStream" ["effect" 1]}
   "sun/nio/ch/Net" {"bind" ["effect" 0] "connect" ["effect" 0]}
   "sun/nio/fs/UnixFileSystemProvider" {"newDirectoryStream" ["listing" 1] "createDirectory" ["effect" 1]
                                        "implDelete" ["effect" 1] "copy" ["effect" 2] "move" ["effect" 2]}
   "sun/nio/fs/UnixPath" {"getByteArrayForSysCalls" ["stamp" 0]}})

(def ^:private api
  "The newest that this release of Clojure's bytecode library has."
  (apply max (for [^java.lang.reflect.Field field (.getFields Opcodes) :when (re-find #"^ASM\d" (.getName field))]
               (.get field nil))))

(defn- with-call [^MethodVisitor code [kind local]]
  (proxy [MethodVisitor] [api code]
    (visitCode []
      (doto code
        (.visitCode)
        (.visitFieldInsn Opcodes/GETSTATIC "verdikt/Agent" "listener" "Ljava/lang/Object;")
        (.visitLdcInsn kind))
      (if local (.visitVarInsn code Opcodes/ALOAD local) (.visitLdcInsn code ""))
      (.visitMethodInsn code Opcodes/INVOKEINTERFACE "java/util/function/BiConsumer" "accept"
                        "(Ljava/lang/Object;Ljava/lang/Object;)V" true))))

(defn- instrument
  "The library refuses class files newer than itself, although it can copy them."
  [^bytes original methods]
  (let [reader (ClassReader. ^bytes (doto (aclone original) (aset 7 (byte 52))))
        writer (ClassWriter. reader ClassWriter/COMPUTE_MAXS)]
    (.accept reader
             (proxy [ClassVisitor] [api writer]
               (visitMethod [access method descriptor signature exceptions]
                 (let [code (.visitMethod writer access method descriptor signature exceptions)]
                   (if-some [call (or (methods method) (methods (str method descriptor)))]
                     (with-call code call)
                     code))))
             0)
    (doto (.toByteArray writer) (aset 7 (aget original 7)))))

(defn- agent-field ^java.lang.reflect.Field [field]
  (.getField (Class/forName "verdikt.Agent") field))

(defn start
  "Returns a live map of each kind of access to the set of what it was done to. Nothing may be
  changed outside the `folder`."
  [^String folder]
  (let [seen (into {} (for [kind ["stamp" "listing" "variable" "environment" "effect" "namespace" "symbol"]]
                        [kind (ConcurrentHashMap/newKeySet)]))
        ^Instrumentation instrumentation (.get (agent-field "instrumentation") nil)
        done (atom #{})
        transformer (reify ClassFileTransformer
                      (transform [_ _loader class-name _class _domain original]
                        (when-some [methods (watched class-name)]
                          (let [changed (instrument original methods)]
                            (swap! done conj class-name)
                            changed))))
        classes (mapv #(Class/forName (.replace ^String % "/" ".")) (keys watched))]
    (.set (agent-field "listener") nil
          (reify BiConsumer
            (accept [_ kind subject]
              (let [text (String/valueOf ^Object subject)]
                (when-not (.startsWith text folder)
                  (.add ^java.util.Set (.get ^java.util.Map seen kind) text)
                  (when (.equals "effect" kind)
                    (throw (SecurityException. "a library may change nothing while it is compiled"))))))))
    (.addTransformer instrumentation transformer true)
    (.retransformClasses instrumentation (into-array Class classes))
    (.removeTransformer instrumentation transformer)
    (when (not= @done (set (keys watched)))
      (throw (IllegalStateException. "this JDK cannot be watched")))
    seen))
