(ns verdikt.early.spare
  "Does the start of a run ahead of it, and waits at the first step that must not be taken early."
  (:require [verdikt.cache.codec :as codec]
            [verdikt.channel :as channel]
            [verdikt.early.hooks :as hooks]
            [verdikt.early.notes :as notes]
            [verdikt.loader :as loader]
            [verdikt.record :as record]
            [verdikt.rehearsal :as rehearsal]
            [verdikt.usage :as usage])
  (:import (clojure.lang Compiler LineNumberingPushbackReader)
           (java.io File FileInputStream StringReader)
           (java.util Arrays)
           (java.util.concurrent CompletableFuture)))

(def ^:private ^CompletableFuture claim
  "Unlike a promise, it can be waited for by a thread that has been interrupted."
  (CompletableFuture.))

(defn- claimed? []
  (.isDone claim))

(def ^:private main-thread (Thread/currentThread))

(defn wait
  "Returns when a run has taken this spare."
  ([before] (wait before @Compiler/LINE_BEFORE))
  ([before line]
   (when-not (claimed?)
     (hooks/unwatched
      (fn []
        (let [path (:path (loader/current))]
          (notes/write :waits {:before (str before (when-not path (some->> (:resource (loader/current)) (str " in "))))
                               :path path :line (when path line)}))
        (when (= main-thread (Thread/currentThread))
          (rehearsal/warm-compiler claimed?))))
     (.join claim))))

(defn- file-bytes [path]
  (hooks/unwatched #(try (codec/drain (FileInputStream. ^String path)) (catch java.io.IOException _ nil))))

(defn- as-it-is-now
  "The bytes of the loading file, if its first `used` are still the same. Once claimed, it is read one last time."
  [^bytes bytes used]
  (let [{:keys [path state]} (loader/current)
        last? (claimed?)
        ^bytes now (file-bytes path)]
    (vswap! state assoc :settled? last?)
    (if (and now (not (Arrays/equals bytes now)) (<= used (min (alength bytes) (alength now)))
             (= (codec/crc bytes 0 used) (codec/crc now 0 used)))
      now
      bytes)))

(defn- unsettled? []
  (let [{:keys [path state]} (loader/current)]
    (and path (not (:settled? @state)))))

(defn- before-form [{:keys [stops avoids-project]} bytes line]
  (if (unsettled?)
    (let [{:keys [path project? state]} (loader/current)]
      (when (or (and project? avoids-project) (<= (get stops path Long/MAX_VALUE) line))
        (wait (if avoids-project "the project's code" "the place of the next edit") (inc line)))
      (as-it-is-now bytes (:offset @state 0)))
    bytes))

(defn- before-use [bytes line]
  (if (unsettled?)
    (let [{:keys [path state]} (loader/current)
          {:keys [offset noted] :or {offset 0 noted 0}} @state
          end (notes/end-of-lines bytes offset (max 0 (- line noted)))
          _ (when (and (< offset end) (not (claimed?)))
              (hooks/unwatched #(notes/text path bytes offset end (inc noted))))
          now (as-it-is-now bytes offset)]
      (when (identical? bytes now)
        (vswap! state assoc :offset end :noted (max line noted)))
      now)
    bytes))

(defn- note-declaration
  "Notes a file as far as the end of its ns form."
  [file]
  (let [bytes (file-bytes (str file))
        reader (LineNumberingPushbackReader. (StringReader. (loader/text-of bytes)))
        forms (repeatedly #(binding [*read-eval* false *suppress-read* true] (read {:read-cond :allow} reader)))
        lines (try (when (some #(and (seq? %) (= 'ns (first %))) forms) (.getLineNumber reader))
                   (catch Exception _ Long/MAX_VALUE))]
    (notes/text file bytes 0 (notes/end-of-lines bytes 0 lines) 1)))

(defn- after-file
  "Kaocha finds tests with tools.namespace, which opens every file but uses only its ns form."
  [_entries]
  (when (and (not (claimed?)) (re-find #"tools/namespace/file\.cljc?$" (:resource (loader/current))))
    (some-> (ns-resolve *ns* 'read-file-ns-decl)
            (alter-var-root (fn [read]
                              (fn [file & options]
                                (if (and (not (claimed?)) (instance? File file) (.isFile ^File file))
                                  (hooks/unwatched (fn [] (note-declaration file) (apply read file options)))
                                  (apply read file options))))))))

(defn- caller
  "The class that has asked the JDK for something."
  ^String []
  (->> (.getStackTrace (Throwable.))
       (map #(.getClassName ^StackTraceElement %))
       (remove #(re-find #"^(java|jdk|sun)\.|^verdikt\.(?!def\d)|^clojure\.(core|lang\.(AFn|RestFn|Reflector))" %))
       first))

(defn- keeps-the-time?
  "A library that is loading may read the clock early, as many do to seed or to measure, but not a def of its own.
  Between files only test.check may, with which Kaocha checks its settings."
  []
  (if-some [file (loader/current)]
    (or (:project? file) (re-find #"^verdikt\.def|^clojure\.lang\.Compiler" (caller)))
    (not (.startsWith (caller) "clojure.test.check."))))

(defn- listen [covered? kind subject _]
  (cond
    (hooks/effects kind) (wait (hooks/effects kind))
    (= :clock kind) (when (keeps-the-time?) (wait "a reading of the clock"))
    ;; If it had to wait later, whoever expects it to finish in time would not. The JDK's cleaners are of another class.
    (= :thread kind) (when-not (= "jdk.internal.misc.InnocuousThread" (.getName (class subject)))
                       (wait "the start of a thread"))
    (not (covered? (str subject))) (notes/path kind (File. (str subject)))))

(defn prepare
  "Watches this JVM until its run comes. Returns what the loader is to do meanwhile."
  [plan covered?]
  (let [stop (atom nil)
        greet (fn [] (hooks/unwatched #(deref record/settings)) (some-> @stop (apply [])) (.complete claim true))]
    (.start (doto (Thread. ^Runnable greet "verdikt-greeting") (.setDaemon true)))
    ;; Opening it later would count as a write.
    (force channel/events)
    (rehearsal/warm-probe claimed?)
    (try (when-not (claimed?) (reset! stop (usage/start-beside (partial listen covered?))))
         (catch Throwable thrown (wait (str "any loading, as this JDK cannot be watched: " thrown))))
    (when (claimed?)
      (some-> @stop (apply [])))
    {:before-form (partial before-form plan) :before-use before-use :after-file after-file :unwatched hooks/unwatched}))
