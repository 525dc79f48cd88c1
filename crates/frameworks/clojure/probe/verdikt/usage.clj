(ns verdikt.usage
  "Notes the code that each test namespace loads, looks up, reads or starts, for --changed.

  All of it is one graph, of namespaces (symbols), the files that were loaded (strings) and those that were read.
  The compiler, `require` and `resolve` all find a namespace by its name, so that is where they are watched."
  (:require [verdikt.channel :as channel]
            [verdikt.early.hooks :as hooks]
            [verdikt.record :as record])
  (:import (clojure.lang Compiler MultiFn Namespace RT Var)
           (java.io File)
           (java.util ArrayDeque HashSet Map Set)
           (java.util.concurrent ConcurrentHashMap)))

(def ^:private watched
  "Besides what reaches outside the JVM. See verdikt.early.hooks."
  {"clojure/lang/Namespace" {"find" [:named 0] "findOrCreate" [:named 0] "all" [:all-namespaces]}
   "clojure/lang/RT" {"classForName" [:class 0]}
   "clojure/core$find_ns" {"invokeStatic" [:asked-for 0]}
   "clojure/core$ns_resolve" {"invokeStatic" [:resolved 1 2]}})

(def ^:private own-kinds #{:named :all-namespaces :class :asked-for :resolved})

(def ^:private most-searches
  "How often the stack is searched for one thing that is looked up in a loop."
  10)

(def ^:private ^Map uses (ConcurrentHashMap.))
(def ^:private ^Map searches (ConcurrentHashMap.))

(def ^:private ^Set looked-up
  "Each test namespace with something that it has looked up or read as its tests ran."
  (ConcurrentHashMap/newKeySet))

(def ^:private ^Map project-namespaces
  "By the names that their classes begin with."
  (ConcurrentHashMap.))

(defn- link [from to]
  (when (and from to)
    (when-not (.containsKey uses from) (.putIfAbsent uses from (ConcurrentHashMap/newKeySet)))
    (.add ^Set (.get uses from) to)))

(def ^:private probe-folder
  (some-> (record/project-file "verdikt/boot.clj") (File.) .getParent (str "/")))

(def ^:private source-of
  "The project's file for an argument of `load`, whether or not its compiled class is taken."
  (memoize (fn [^String path]
             (when-some [^String file (some #(record/project-file (str (subs path 1) %)) [".clj" ".cljc"])]
               (when-not (and probe-folder (.startsWith file probe-folder)) file)))))

(defn- defining
  "The namespace of the project that has made a function, a record or a type."
  [^String class-name]
  (let [end (.indexOf class-name "$")]
    (.get project-namespaces (subs class-name 0 (max 0 (if (neg? end) (.lastIndexOf class-name ".") end))))))

(defn- callers []
  (mapv #(.getClassName ^StackTraceElement %) (.getStackTrace (Throwable.))))

(defn- called-by?
  "A fork of the library counts too."
  [^String library]
  (some #(.contains ^String % library) (callers)))

(defn- owner []
  (or record/*loading* (some-> (:ns @record/state) symbol) :suite))

(defn- current-namespace
  "It is nil as a compiled class starts to load."
  []
  (let [current (some-> ^Namespace (.deref RT/CURRENT_NS) .name)]
    (when-not (or (= 'user current) (= 'clojure.core current)) current)))

(defn- note
  "Outside any test and any file of the project, it is the framework that looks up namespaces."
  [used]
  (let [owner (owner)
        current (current-namespace)
        file (some-> (first @#'clojure.core/*pending-paths*) source-of)]
    (when (and file current (link current file))
      (.put project-namespaces (Compiler/munge (name current)) current))
    (link current used)
    (link owner file)
    (when (or file (not= :suite owner) (not (symbol? used)))
      (link owner used))))

(defn- note-for-callers
  "Each of them may keep the result, and give it to a later test."
  [used]
  (note used)
  (when-not (or record/*loading* (= :anything used))
    (.add looked-up [(owner) used]))
  (let [id [(owner) (current-namespace) used]
        done (long (.getOrDefault searches id 0))]
    (when (< done (long most-searches))
      (.put searches id (inc done))
      (run! #(link (defining %) used) (callers)))))

(defn- note-read
  "Any other file counts for all tests. Kaocha opens every test file, for its name alone."
  [^String path]
  (when (and (or (.endsWith path ".clj") (.endsWith path ".cljc"))
             (not (and (= :suite (owner)) (called-by? ".tools.namespace."))))
    (note-for-callers (File. path))))

(defn- see [kind a b]
  (try
    (case kind
      :named (when (symbol? a) (note a))
      :class (some-> a defining note)
      :asked-for (when (symbol? a) (note-for-callers a))
      :resolved (let [sym (or b a)] (some-> (when (symbol? sym) (namespace sym)) symbol note-for-callers))
      ;; tools.analyzer, which `go` uses, copies all namespaces and then looks up only the symbols of its form.
      :all-namespaces (when-not (or (= :suite (owner)) (called-by? ".tools.analyzer")) (note-for-callers :anything))
      (:opened :measured) (note-read (str a))
      :process (note-for-callers :anything)
      nil)
    (catch Throwable _ (link :suite :anything))))

(def ^:private started? (atom false))

(defn start-beside
  "Starts hooks that serve `listen` too. Returns the function that ends that, and the notes unless the run wants them."
  [listen]
  (let [stop (hooks/start watched (fn [kind a b] (see kind a b) (when-not (own-kinds kind) (listen kind a b))))]
    (reset! started? true)
    #(stop (when (:usage @record/settings) see))))

(defn start
  "On a JDK that cannot be watched nothing is reported, and so every test depends on everything."
  []
  (when-not @started?
    ;; What it has done is not known.
    (when (and (find-ns 'user) (record/project-file "user.clj"))
      (link :suite :anything))
    (try ((start-beside (constantly nil))) (catch Throwable _ nil))))

(defn- extensions
  "The functions that a multimethod or a protocol has been given."
  [value]
  (cond (instance? MultiFn value) (vals (.getMethodTable ^MultiFn value))
        (and (instance? clojure.lang.APersistentMap value) (not (sorted? value)) (:on-interface value))
        (mapcat vals (vals (:impls value)))
        (fn? value) [value]))

(defn- link-extensions
  "A caller need not require the namespace that extends or replaces what it calls."
  []
  (doseq [^Namespace namespace (all-ns)
          :let [holder (or (.get project-namespaces (Compiler/munge (str namespace))) :suite)]]
    (reduce-kv (fn [_ _ v]
                 (when (and (var? v) (identical? namespace (.ns ^Var v)))
                   (run! #(link holder (some-> % class .getName defining)) (extensions (.getRawRoot ^Var v)))))
               nil (.getMappings namespace))))

(defn- reached
  "What a node reaches that is not in `seen`, to which it is added."
  [from ^Set seen]
  (let [pending (doto (ArrayDeque.) (.add from))]
    (loop [found []]
      (if-some [node (.poll pending)]
        (if (.add seen node)
          (do (some->> ^Set (.get uses node) (.addAll pending)) (recur (conj found node)))
          (recur found))
        found))))

(defn- has-state?
  "Whether it defines more than its own functions and plain constants: an atom, say, or a memoised function."
  [node]
  (let [plain? (fn [value] (if (fn? value)
                             (= node (defining (.getName (class value))))
                             (or (string? value) (number? value) (keyword? value) (instance? MultiFn value))))]
    (when (and (symbol? node) (.containsValue project-namespaces node))
      (not-every? (fn [^Var v] (plain? (.getRawRoot v))) (some-> (find-ns node) ns-interns vals)))))

(defn- link-caches
  "A test may have left what it looked up in any state that it can reach, where another would find it."
  []
  (let [stateful? (memoize has-state?)
        holders (fn [[owner pairs]] [(filterv stateful? (reached owner (HashSet.))) (map second pairs)])]
    (doseq [[namespaces all-used] (mapv holders (group-by first looked-up))
            holder namespaces
            used all-used]
      (link holder used))))

(defn- fields [nodes]
  {:loaded (filterv string? nodes)
   :files (mapv str (filter #(instance? File %) nodes))
   :everything (boolean (some #{:anything} nodes))})

(defn report
  "Call when the tests are over. `acting` are the namespaces that do more than define vars as they load."
  [{:strs [acting files]} test-namespaces]
  (when @started?
    (hooks/unwatched
     (fn []
       (link-extensions)
       (link-caches)
       (run! #(link :suite (symbol %)) acting)
       (run! #(link :suite (File. ^String %)) files)
       (let [shared (HashSet.)]
         (channel/emit :used (assoc (fields (reached :suite shared)) :all-but-sources true))
         (run! #(channel/emit :used (assoc (fields (reached (symbol %) (HashSet. shared))) :ns %)) test-namespaces))))))
