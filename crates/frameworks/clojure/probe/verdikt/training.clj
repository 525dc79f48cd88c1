(ns verdikt.training
  "Fills the cache of compiled forms. It loads what a run would, in a JVM that may change nothing outside itself."
  (:require [clojure.java.io :as io]
            [clojure.string :as string]
            [verdikt.cache.codec :as codec]
            [verdikt.cache.compiler :as compiler]
            [verdikt.cache.replay :as replay]
            [verdikt.cache.tracing :as tracing]
            [verdikt.channel :as channel]
            [verdikt.early.hooks :as hooks]
            [verdikt.loader :as loader]
            [verdikt.packing :as packing]
            [verdikt.rehearsal :as rehearsal])
  (:import (clojure.lang DynamicClassLoader RT)
           (java.io File)
           (java.net URLClassLoader)
           (java.util.zip ZipFile)))

(def ^:private defined
  "The name and the bytes of each class that was compiled or came from the cache, in order."
  (atom []))

(defn- listen [kind a b]
  (tracing/listen kind a b)
  (when (and (= :define kind) (not compiler/*far-down*))
    (swap! defined conj [a b]))
  (when-some [effect (hooks/effects kind)]
    (throw (SecurityException. (str effect " is not allowed while the cache is filled")))))

(defn- renumber
  "Generated names are numbered. These must differ from those of a run, and of other trainings."
  []
  (let [counter (doto (.getDeclaredField RT "id") (.setAccessible true))]
    (.set ^java.util.concurrent.atomic.AtomicInteger (.get counter nil) (* 100000 (+ 100 (rand-int 9000))))))

(defn prepare
  "Returns what the loader is to do."
  [{:keys [cache]} covered?]
  (let [reading (atom nil)
        changed! #(vreset! (:state (loader/current)) :changed)]
    ;; The compiler's first use of anything has effects that no later one has.
    (rehearsal/rehearse 0)
    (renumber)
    (alter-var-root #'channel/*sink* (constantly (java.io.ByteArrayOutputStream.)))
    (tracing/check-specs-unwatched)
    (hooks/start tracing/watched listen)
    {:before-file #(tracing/spoil :load)
     :read (fn [read line]
             ;; Only the project's forms move.
             (reset! reading (assoc (tracing/new-trace covered?) :read (when (:project? (loader/current)) read)))
             (tracing/with-trace @reading #(read line)))
     :compile (fn [form keep]
                (let [trace (or (first (reset-vals! reading nil)) (tracing/new-trace covered?))]
                  (compiler/evaluate trace form (fn [step] (changed!) (keep step)))))
     ;; Each form is checked by itself, so those after one that fails are still of use.
     :run-form #(try (tracing/with-trace nil %) (catch Throwable _ nil))
     :after-file (fn [entries]
                   (reset! reading nil)
                   (when @(:state (loader/current))
                     (hooks/unwatched #(codec/write-file (replay/file-for cache (:resource (loader/current)))
                                                         (filterv (fn [^objects entry] (aget entry 3)) entries)))))}))

(defn- classes-file ^File [folder]
  (File. ^String folder "classes.list"))

(defn finish
  "Lists the classes that belong in the JVM's archive, and ends the process."
  [{:keys [cache kaocha]}]
  ;; Kaocha would load this only as its first test runs.
  (when (and kaocha (io/resource "kaocha/type/var.clj"))
    (run! require '[kaocha.type.var]))
  (hooks/unwatched
   (fn []
     (let [loaded (.getAllLoadedClasses (hooks/instrumentation))
           from-jars (remove #(instance? DynamicClassLoader (.getClassLoader ^Class %)) loaded)]
       (codec/write-file (classes-file cache) [(mapv #(.getName ^Class %) from-jars) @defined])
       (.halt (Runtime/getRuntime) 0)))))

(defn- classes-beside
  "The names of all classes in the jar of this one."
  [^Class c]
  (with-open [jar (ZipFile. (File. (.toURI (.getLocation (.getCodeSource (.getProtectionDomain c))))))]
    (vec (for [entry (enumeration-seq (.entries jar))
               :let [[_ ^String path] (re-matches #"(.*)\.class" (str entry))] :when path]
           (.replace path "/" ".")))))

(defn- for-start
  "Those that every JVM loads before the project's code, for verdikt.preload. The JVM lists the newest first."
  [names]
  (let [[before after] (split-with #(not (string/starts-with? % "verdikt.training"))
                                   (filter #(re-matches #"(clojure|verdikt)\.[^/]*" %) (reverse names)))]
    (concat before (filter #(re-find #"^clojure\.(core\.specs|core\.server|edn)" %) after))))

(defn load-for-archive
  "Loads the classes that `finish` listed, and runs none of them. The JVM archives them as it exits.
  It takes only classes from a file, and then uses each wherever the same bytes are defined."
  [folder]
  (let [[names compiled] (codec/read-file (classes-file folder))
        compiled (into {} (map vec) compiled)
        jar (File. ^String folder "compiled.jar")
        ;; Asking for its fields links a class, and only such are archived.
        load-all (fn [loader names]
                   (mapv #(try (doto (Class/forName % false loader) .getDeclaredFields) (catch Throwable _ nil)) names))
        ;; Tests use parts of the probe and of Clojure that loading does not.
        for-tests (filter #(re-find #"^(verdikt\.|clojure\.(lang\.|(core|string|test)\$))" %)
                          (mapcat classes-beside [RT (class classes-file)]))
        for-training? #(re-find #"^verdikt\.(training|packing|cache\.(compiler|interpreted|moving|tracing))" %)]
    (.delete (classes-file folder))
    (spit (File. ^String folder "start.list") (string/join "\n" (for-start names)))
    (rehearsal/rehearse 0)
    (run! require '[clojure.core.server clojure.data verdikt.tasks])
    (load-all (ClassLoader/getSystemClassLoader) (remove for-training? (concat names for-tests)))
    (packing/write-jar jar (for [[^String class-name bytes] compiled] [(str (.replace class-name "." "/") ".class") bytes]))
    (reset! defined (load-all (URLClassLoader. (into-array [(.toURL (.toURI jar))])) (keys compiled)))
    (.deleteOnExit jar)
    (System/exit 0)))
