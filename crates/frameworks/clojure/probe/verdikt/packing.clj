(ns verdikt.packing
  "Compiles the probe into a jar, with the two classes that Clojure cannot express."
  (:require [clojure.java.io :as io]
            [clojure.string :as string])
  (:import (clojure.asm ClassWriter MethodVisitor Opcodes)
           (java.io File)
           (java.util.zip ZipEntry ZipFile ZipOutputStream)))

(defn files-below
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

(defn- class-with-method [class-name fields method descriptor write-body]
  (let [access (+ Opcodes/ACC_PUBLIC Opcodes/ACC_STATIC)
        writer (doto (ClassWriter. ClassWriter/COMPUTE_MAXS)
                 (.visit Opcodes/V1_6 Opcodes/ACC_PUBLIC class-name nil "java/lang/Object" nil))]
    (doseq [field fields]
      (.visitField writer access field "Ljava/lang/Object;" nil nil))
    (doto (.visitMethod writer access method descriptor nil nil)
      write-body
      (.visitInsn Opcodes/RETURN)
      (.visitMaxs 0 0))
    (.toByteArray writer)))

(defn- main-class
  "Calls verdikt.launch/main. One made by gen-class would load user.clj first."
  []
  (class-with-method
   "verdikt/Main" [] "main" "([Ljava/lang/String;)V"
   (fn [^MethodVisitor code]
     (doto code
       (.visitLdcInsn "verdikt/launch")
       (.visitMethodInsn Opcodes/INVOKESTATIC "clojure/lang/RT" "load" "(Ljava/lang/String;)V" false)
       (.visitLdcInsn "verdikt.launch")
       (.visitLdcInsn "main")
       (.visitMethodInsn Opcodes/INVOKESTATIC "clojure/lang/RT" "var" "(Ljava/lang/String;Ljava/lang/String;)Lclojure/lang/Var;" false)
       (.visitVarInsn Opcodes/ALOAD 0)
       (.visitMethodInsn Opcodes/INVOKEVIRTUAL "clojure/lang/Var" "invoke" "(Ljava/lang/Object;)Ljava/lang/Object;" false)))))

(defn- agent-class
  "Holds what verdikt.watch needs where the JDK's own classes can see it."
  []
  (class-with-method
   "verdikt/Agent" ["instrumentation" "listener"] "premain" "(Ljava/lang/String;Ljava/lang/instrument/Instrumentation;)V"
   (fn [^MethodVisitor code]
     (doto code
       (.visitVarInsn Opcodes/ALOAD 1)
       (.visitFieldInsn Opcodes/PUTSTATIC "verdikt/Agent" "instrumentation" "Ljava/lang/Object;")))))

(defn- names-in
  "The resources of a jar, with each class standing for its whole package."
  [^String jar]
  (with-open [zip (ZipFile. jar)]
    (into #{} (map #(string/replace (.getName ^ZipEntry %) #"[^/]*\.class$" "*.class")) (enumeration-seq (.entries zip)))))

(defn pack [folder & jars]
  (let [classes (doto (io/file folder "probe") .mkdir)]
    (binding [*compile-path* (str classes)]
      (when (io/resource "clojure/core/specs/alpha.clj")
        (compile 'clojure.core.specs.alpha))
      (run! compile '[verdikt.launch verdikt.failure verdikt.kaocha verdikt.rehearsal verdikt.training verdikt.watch
                      verdikt.packing verdikt.cognitect verdikt.tasks]))
    (write-jar (io/file folder "probe.jar")
               (assoc (files-below classes)
                      "verdikt/Main.class" (main-class)
                      "verdikt/sample.clj" (slurp (io/resource "verdikt/sample.clj"))))
    (write-jar (io/file folder "agent.jar")
               {"META-INF/MANIFEST.MF" "Premain-Class: verdikt.Agent\nCan-Retransform-Classes: true\n"
                "verdikt/Agent.class" (agent-class)})
    (spit (io/file folder "resources.txt") (string/join "\n" (into #{} (mapcat names-in) jars)) :encoding "UTF-8")))
