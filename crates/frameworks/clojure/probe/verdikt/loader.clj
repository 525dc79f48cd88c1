(ns verdikt.loader
  "Clojure's `load`, one top-level form at a time, so that a form can come from the cache and a spare can
  wait between two."
  (:require [verdikt.cache.codec :as codec]
            [verdikt.cache.replay :as replay])
  (:import (clojure.lang Compiler Compiler$CompilerException LineNumberingPushbackReader LispReader
                         LispReader$ReaderException RT Var)
           (java.io StringReader)
           (java.net URL)
           (java.nio.charset StandardCharsets)))

(defn text-of
  "Clojure's reader takes every kind of line end for a newline."
  ^String [^bytes bytes]
  (let [text (String. bytes StandardCharsets/UTF_8)]
    (if (neg? (.indexOf text 13)) text (-> text (.replace "\r\n" "\n") (.replace \return \newline)))))

(def ^:private ^ThreadLocal loading (ThreadLocal.))

(defn current
  "The file that this thread is loading: its :resource, its :path unless it is in a jar, whether it is the
  :project?'s, and a :state for the callbacks."
  []
  (.get loading))

(def counts
  "How many forms were :cached, and how many :compiled."
  (atom {:cached 0 :compiled 0}))

(def ^:private eof (Object.))

(defn- read-form
  "The form at an offset, and the text that it takes up. The reader starts with the line, to count its columns."
  [resource ^String text at line column]
  (let [reader (LineNumberingPushbackReader. (doto (StringReader. text) (.skip (- (long at) (dec (long column))))) 512)
        options (when (.endsWith ^String resource ".cljc") {:read-cond :allow})]
    (.setLineNumber reader line)
    (dotimes [_ (dec (long column))] (.read reader))
    (.captureString reader)
    (let [form (LispReader/read reader false eof false options)]
      (.set Compiler/LINE_AFTER (Integer/valueOf (.getLineNumber reader)))
      [form (.getString reader)])))

(defn- skip-blanks ^long [^String text ^long at]
  (if (and (< at (.length text)) (let [c (.charAt text at)] (or (Character/isWhitespace c) (= \, c))))
    (recur text (inc at))
    at))

(defn- newlines ^long [^String text ^long from ^long to]
  (loop [at (.indexOf text 10 (int from)), n 0]
    (if (and (<= 0 at) (< at to)) (recur (.indexOf text 10 (inc at)) (inc n)) n)))

(def ^:private plain
  "What a spare and a trainer may replace."
  {;; Is given the :bytes of the file that is loading, and the last line that has been used. Returns them as they are now.
   :before-form (fn [bytes _line] bytes)
   ;; The same, for lines that are about to be used. If it returns other bytes, the form is read again.
   :before-use (fn [bytes _line] bytes)
   ;; Calls the function that reads a form as if it were at a line.
   :read (fn [read line] (read line))
   ;; Evaluates a form, and may call the function with a step for the cache.
   :compile (fn [form _keep] (swap! counts update :compiled inc) (Compiler/eval form false))
   :run-form (fn [run] (run))
   ;; Is given the cache's entries for the forms of the file.
   :after-file (constantly nil)})

(defn- next-form
  "Finds the first form from an offset. Returns its :step or the :form itself, its cache :entry, and its :end."
  [{:keys [read before-use]} resource cached bytes ^String text from from-line]
  (let [at (skip-blanks text from)
        line (+ (long from-line) (newlines text from at))
        column (- at (.lastIndexOf text 10 (int (dec at))))
        ^objects known (cached line column text at)
        _ (.set Compiler/LINE_BEFORE (Integer/valueOf (int line)))
        _ (.set Compiler/COLUMN_BEFORE (Integer/valueOf (int column)))
        step (when known (some #(when (replay/holds? %) %) (aget ^objects known 3)))
        [form ^String source] (if step
                                [nil (aget ^objects known 2)]
                                (try (read #(read-form resource text at % column) line)
                                     (catch Throwable thrown
                                       (if (identical? bytes (before-use bytes Long/MAX_VALUE)) (throw thrown) [eof ""]))))
        end (+ at (.length source))]
    {:step step :form form :entry (or known (object-array [line column source nil]))
     :end end :end-line (if (identical? eof form) Long/MAX_VALUE (+ line (newlines text at end)))}))

(def ^:private most-steps
  "For one form, each of which was compiled in other circumstances."
  3)

(defn- evaluate [{:keys [compile]} {:keys [step form ^objects entry]}]
  (if step
    (do (swap! counts update :cached inc) (replay/run step compile))
    ;; Any other form could go on in the text that follows it.
    (compile form #(when (.endsWith ^String (aget entry 2) ")")
                     (aset entry 3 (object-array (take most-steps (cons % (aget entry 3)))))))))

(defn- load-forms [{:keys [before-form before-use run-form after-file folder] :as how} resource bytes]
  (let [cached (replay/entries folder resource)]
    (loop [bytes bytes, text (text-of bytes), at 0, line 0, entries []]
      (let [now (before-form bytes line)
            found (when (identical? bytes now) (next-form how resource cached bytes text at (max 1 (long line))))
            now (if found (before-use bytes (:end-line found)) now)]
        (cond
          (not (identical? bytes now)) (recur now (text-of now) at line entries)
          (identical? eof (:form found)) (after-file entries)
          :else (do (run-form #(evaluate how found))
                    (recur bytes text (long (:end found)) (long (:end-line found)) (conj entries (:entry found)))))))))

(defn- load-source
  "With the bindings and the exceptions of Compiler.load."
  [how ^String resource ^URL url]
  (let [as-they-are (mapcat (juxt identity deref) [#'*ns* #'*unchecked-math* #'*warn-on-reflection* #'*data-readers*])
        one (Integer/valueOf 1)]
    (Var/pushThreadBindings
     (apply hash-map Compiler/LOADER (RT/makeClassLoader) Compiler/SOURCE_PATH resource
            Compiler/SOURCE (subs resource (inc (.lastIndexOf resource "/")))
            Compiler/METHOD nil Compiler/LOCAL_ENV nil Compiler/LOOP_LOCALS nil Compiler/NEXT_LOCAL_NUM (Integer/valueOf 0)
            #'*read-eval* true
            Compiler/LINE_BEFORE one Compiler/COLUMN_BEFORE one Compiler/LINE_AFTER one Compiler/COLUMN_AFTER one
            as-they-are))
    (try
      (load-forms how resource ((:unwatched how) #(codec/drain (.openStream url))))
      (catch LispReader$ReaderException thrown
        (let [{:clojure.error/keys [line column]} (ex-data thrown)]
          (throw (Compiler$CompilerException. resource (int line) (int column) nil :read-source
                                              (.getCause thrown)))))
      (catch Compiler$CompilerException thrown (throw thrown))
      (catch Throwable thrown
        (throw (Compiler$CompilerException. resource (int @Compiler/LINE_BEFORE) (int @Compiler/COLUMN_BEFORE) nil
                                            :execution thrown)))
      (finally (Var/popThreadBindings)))))

(defn- load-resource
  "A class that is newer than its source is left to Clojure."
  [how load path base]
  (let [find (fn [ending] (some->> (RT/getResource (RT/baseLoader) (str base ending)) (vector (str base ending))))
        [class-file class-url] (find "__init.class")
        [resource ^URL url] (or (find ".clj") (find ".cljc"))
        ^URL any-url (or url class-url)
        file (when (= "file" (some-> any-url .getProtocol)) (.getPath (.toURI any-url)))
        outer (current)]
    (.set loading {:resource resource :path file :project? (and file (not (.contains ^String file "/.gitlibs/")))
                   :state (volatile! nil)})
    (try
      (if (or (not url) *compile-files* @#'clojure.core/*loading-verbosely*
              (some #{path} @#'clojure.core/*pending-paths*)
              (and class-url (> (RT/lastModified class-url class-file) (RT/lastModified url resource))))
        (load path)
        (with-bindings* {#'clojure.core/*pending-paths* (conj @#'clojure.core/*pending-paths* path)}
          #(load-source how resource url)))
      (finally (.set loading outer)))))

(defn install
  "`how` has the cache's :folder, and may replace what is `plain`. Its :before-file is called first."
  [how]
  (let [how (merge plain {:before-file (constantly nil) :unwatched (fn [f] (f))} how)
        absolute #(if (.startsWith ^String % "/") % (str (#'clojure.core/root-directory (ns-name *ns*)) "/" %))]
    ;; The first macro call would load these, and that may now never come.
    (macroexpand-1 '(clojure.core/comment))
    (alter-var-root #'load (fn [load]
                             (fn [& paths]
                               (doseq [path paths :let [path (absolute path)]]
                                 ((:before-file how))
                                 (load-resource how load path (subs path 1))))))))
