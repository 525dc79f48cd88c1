(ns verdikt.packing
  "Compiles the probe into a jar, with the two classes that Clojure cannot express."
  (:require [clojure.java.io :as io]
            [clojure.string :as string])
  (:import (clojure.asm ClassWriter Label MethodVisitor Opcodes)
           (java.io File)
           (java.util.zip ZipEntry ZipFile ZipOutputStream)))

(defn- files-below
  "By their names in a jar."
  [^File folder]
  (into {} (for [^File file (file-seq folder) :when (.isFile file)]
             [(subs (.getPath file) (inc (count (.getPath folder)))) file])))

(defn write-jar
  "The entries are dated far ahead, as Clojure takes a class only if it is newer than its source."
  [file entries]
  (with-open [jar (doto (ZipOutputStream. (io/output-stream file)) (.setLevel 1))]
    (doseq [[^String name contents] entries]
      (.putNextEntry jar (doto (ZipEntry. name) (.setTime 4000000000000)))
      (io/copy contents jar))))

(defn- write-class
  "Each of the static methods is a name, a descriptor and a function that writes all but its return.
  A class of Java 5 needs no stack map for its jumps, but only a later one can be archived."
  [class-name version fields & methods]
  (let [access (+ Opcodes/ACC_PUBLIC Opcodes/ACC_STATIC)
        writer (doto (ClassWriter. ClassWriter/COMPUTE_MAXS)
                 (.visit version Opcodes/ACC_PUBLIC class-name nil "java/lang/Object" nil))]
    (doseq [field fields]
      (.visitField writer (+ access Opcodes/ACC_VOLATILE) field "Ljava/lang/Object;" nil nil))
    (doseq [[method descriptor write-body] (partition 3 methods)]
      (doto (.visitMethod writer access method descriptor nil nil)
        write-body
        (.visitInsn Opcodes/RETURN)
        (.visitMaxs 0 0)))
    (.toByteArray writer)))

(defn- construct [^MethodVisitor code class-name descriptor push-arguments]
  (doto code
    (.visitTypeInsn Opcodes/NEW class-name)
    (.visitInsn Opcodes/DUP)
    push-arguments
    (.visitMethodInsn Opcodes/INVOKESPECIAL class-name "<init>" descriptor false)))

(defn- main-class
  "Calls verdikt.launch/main, with the thread of verdikt.preload. One made by gen-class would load user.clj first."
  []
  (write-class
   "verdikt/Main" Opcodes/V1_8 [] "main" "([Ljava/lang/String;)V"
   (fn [^MethodVisitor code]
     (doto code
       (construct "java/lang/Thread" "(Ljava/lang/Runnable;Ljava/lang/String;)V"
                  #(doto ^MethodVisitor % (construct "verdikt/preload$classes" "()V" identity) (.visitLdcInsn "verdikt-preload")))
       (.visitInsn Opcodes/DUP)
       (.visitVarInsn Opcodes/ASTORE 1)
       (.visitMethodInsn Opcodes/INVOKEVIRTUAL "java/lang/Thread" "start" "()V" false)
       (.visitLdcInsn "verdikt/launch")
       (.visitMethodInsn Opcodes/INVOKESTATIC "clojure/lang/RT" "load" "(Ljava/lang/String;)V" false)
       (.visitLdcInsn "verdikt.launch")
       (.visitLdcInsn "main")
       (.visitMethodInsn Opcodes/INVOKESTATIC "clojure/lang/RT" "var" "(Ljava/lang/String;Ljava/lang/String;)Lclojure/lang/Var;" false)
       (.visitVarInsn Opcodes/ALOAD 0)
       (.visitVarInsn Opcodes/ALOAD 1)
       (.visitMethodInsn Opcodes/INVOKEVIRTUAL "clojure/lang/Var" "invoke" "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" false)))))

(defn- agent-class
  "What verdikt.early.hooks needs where the JDK's own classes can see it. `see` gives an array of its
  arguments to the listener, if there is one."
  []
  (write-class
   "verdikt/Agent" Opcodes/V1_5 ["instrumentation" "listener"]
   "premain" "(Ljava/lang/String;Ljava/lang/instrument/Instrumentation;)V"
   (fn [^MethodVisitor code]
     (doto code
       (.visitVarInsn Opcodes/ALOAD 1)
       (.visitFieldInsn Opcodes/PUTSTATIC "verdikt/Agent" "instrumentation" "Ljava/lang/Object;")))
   "see" "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)V"
   (fn [^MethodVisitor code]
     (let [end (Label.)]
       (doto code
         (.visitFieldInsn Opcodes/GETSTATIC "verdikt/Agent" "listener" "Ljava/lang/Object;")
         (.visitInsn Opcodes/DUP)
         (.visitJumpInsn Opcodes/IFNULL end)
         (.visitInsn Opcodes/DUP)
         (.visitInsn Opcodes/ICONST_3)
         (.visitTypeInsn Opcodes/ANEWARRAY "java/lang/Object"))
       (dotimes [at 3]
         (doto code (.visitInsn Opcodes/DUP) (.visitIntInsn Opcodes/BIPUSH at) (.visitVarInsn Opcodes/ALOAD at) (.visitInsn Opcodes/AASTORE)))
       (doto code
         (.visitMethodInsn Opcodes/INVOKEINTERFACE "java/util/function/Consumer" "accept" "(Ljava/lang/Object;)V" true)
         (.visitLabel end))))))

(defn- names-in
  "The resources of a jar, with each class standing for its whole package."
  [^String jar]
  (with-open [zip (ZipFile. jar)]
    (into #{} (map #(string/replace (.getName ^ZipEntry %) #"[^/]*\.class$" "*.class")) (enumeration-seq (.entries zip)))))

(defn pack-agent [file]
  (write-jar (io/file file) {"META-INF/MANIFEST.MF" "Premain-Class: verdikt.Agent\nCan-Retransform-Classes: true\n"
                             "verdikt/Agent.class" (agent-class)}))

(defn pack [folder & jars]
  (let [classes (doto (io/file folder "probe") .mkdir)]
    (binding [*compile-path* (str classes) *compiler-options* {}]
      (when (io/resource "clojure/core/specs/alpha.clj")
        (compile 'clojure.core.specs.alpha))
      (run! compile '[verdikt.probe verdikt.failure verdikt.kaocha verdikt.rehearsal verdikt.cognitect verdikt.tasks verdikt.timing
                      verdikt.packing])
      ;; These run while vars are watched, or while a test has redefined some.
      (binding [*compiler-options* {:direct-linking true}]
        (run! compile '[verdikt.preload verdikt.launch verdikt.early.spare verdikt.training])))
    (write-jar (io/file folder "probe.jar")
               (assoc (files-below classes)
                      "verdikt/Main.class" (main-class)
                      "verdikt/sample.clj" (slurp (io/resource "verdikt/sample.clj"))))
    (pack-agent (io/file folder "agent.jar"))
    (spit (io/file folder "resources.txt") (string/join "\n" (into #{} (mapcat names-in) jars)) :encoding "UTF-8")))
