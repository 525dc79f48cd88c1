(ns verdikt.cache.tracing
  "Follows the compiling of one form: the facts that it depends on, what it makes, and whether it does anything else."
  (:require [verdikt.cache.facts :as facts]
            [verdikt.early.hooks :as hooks])
  (:import (clojure.lang Namespace Symbol Var)
           (java.io File)
           (java.util Map)
           (java.util.concurrent ConcurrentHashMap ConcurrentLinkedQueue)
           (java.util.concurrent.atomic AtomicReference)))

(def watched
  "Besides what reaches outside the JVM. See verdikt.early.hooks."
  (let [unrepeatable (fn [& names] (zipmap names (repeat [:unrepeatable])))]
    {"clojure/lang/Var" (merge {"get" [:value 0] "deref" [:value 0] "getRawRoot" [:value 0] "isBound" [:value 0]
                                "isMacro" [:signature 0] "bindRoot" [:bind 0 1]}
                               (unrepeatable "alterRoot" "unbindRoot" "setMacro"))
     "clojure/lang/Namespace" (merge {"getMapping" [:mapping 0 1] "findInternedVar" [:mapping 0 1] "intern" [:intern 0 1]
                                      "lookupAlias" [:alias 0 1] "find" [:namespace 0] "findOrCreate" [:create 0]
                                      "all" [:all-namespaces]}
                                     (unrepeatable "reference" "referenceClass" "unmap" "addAlias" "removeAlias" "remove"))
     "clojure/lang/RT" {"classForName(Ljava/lang/String;)Ljava/lang/Class;" [:initialized 0] "classForNameNonLoading" [:class 0]
                        "load" [:unrepeatable]}
     "clojure/lang/Reflector" {"getMethods" [:members 0] "getField" [:members 0]}
     "clojure/lang/DynamicClassLoader" {"defineClass" [:define 1 2] "addURL" [:unrepeatable]}
     "clojure/core$ns_map" {"invokeStatic" [:names 0]}
     "clojure/core$ns_aliases" {"invokeStatic" [:names 0]}
     "clojure/core$find_protocol_impl" {"invokeStatic" [:extensions 0]}
     "clojure/core$extends_QMARK_" {"invokeStatic" [:extensions 0]}
     "clojure/core$extenders" {"invokeStatic" [:extensions 0]}
     "verdikt/refer$refer_all" (unrepeatable "invokeStatic")
     "clojure/core$alter_meta_BANG_" (unrepeatable "invokeStatic")
     "clojure/core$reset_meta_BANG_" (unrepeatable "invokeStatic")
     (.replace (.getName (class meta)) "." "/") {"invokeStatic" [:metadata 0]}
     "java/lang/System" (merge {"getProperty" [:property 0] "getenv" [:variable 0]}
                               (unrepeatable "getProperties" "setProperty" "clearProperty"))
     "java/io/PrintStream" (unrepeatable "write")
     "java/util/Locale" {"getDefault" [:locale]}
     "java/util/Random" (unrepeatable "next")
     "java/security/SecureRandom" (unrepeatable "nextBytes")}))

(def ^:private ^AtomicReference active (AtomicReference.))

(defn spoil
  "The form that is being compiled cannot be cached."
  [why]
  (some-> (:spoiled (.get active)) (compare-and-set! nil why)))

(defn- own?
  "Whether it is about the probe, or the function that `check-specs-unwatched` replaces."
  [[kind a b]]
  (or (and (symbol? a) (.startsWith (name a) "verdikt."))
      (= [:value 'clojure.spec.alpha 'macroexpand-check] [kind a b])))

(defn- note
  "The first look at a subject is the one that counts: later ones may see what the form itself has made."
  [{:keys [^Map facts]} kind a b]
  (let [subject [kind a b]]
    (when-not (or (.containsKey facts subject) (own? subject))
      (.put facts subject (or (facts/observe kind a b) (do (spoil subject) 0))))))

(defn- plain [^Symbol sym]
  (Symbol/intern (.getNamespace sym) (.getName sym)))

(defn- note-var [trace kind ^Var v]
  (when (and (var? v) (.ns v))
    (note trace kind (.name (.ns v)) (plain (.sym v)))))

(defn- note-value
  "A value that the compiling has bound for itself says nothing of its circumstances."
  [{:keys [^Map roots bindings] :as trace} ^Var v]
  (when (and (.ns v) (not (.containsKey roots v)) (identical? (.deref v) (get bindings v (.getRawRoot v))))
    (.put roots v true)
    (note-var trace :value v)))

(defn- note-class [{:keys [classes] :as trace} kind ^String class-name]
  (when-not (or (some #(= class-name (first %)) classes) (re-find #"^(\[|java\.|clojure\.lang\.)" class-name))
    (note trace kind class-name nil)))

(defn- note-path
  "Relative to the project, so that it holds in another checkout. Looking for a class is a fact of its own."
  [trace kind ^File file]
  (let [root (str (System/getProperty "user.dir") "/")
        path (str file)]
    (when-not (or (.endsWith path ".class") ((:covered? trace) path))
      (if (and (= :measured kind) (.isFile file))
        (spoil kind)
        (note trace (if (= :measured kind) :found kind) (if (.startsWith path root) (subs path (count root)) path) nil)))))

(defn- analyzing?
  "tools.analyzer, which `go` uses, copies all namespaces, and then looks up only the symbols of its form."
  [{:keys [^Map facts]}]
  (.containsKey facts [:value 'clojure.tools.analyzer.jvm 'build-ns-map]))

(defn proxy-name? [^String class-name]
  (.contains class-name ".proxy$"))

(defn listen [kind a b]
  (when-some [trace (.get active)]
    (case kind
      :value (note-value trace a)
      :signature (note-var trace :mapping a)
      :extensions (note-var trace kind (:var a))
      (:mapping :alias) (when (symbol? b) (note trace kind (.name ^Namespace a) (plain b)))
      :intern (do (note trace :mapping (.name ^Namespace a) (plain b))
                  (when-not (.findInternedVar ^Namespace a b) (.add ^java.util.Queue (:interns trace) [a (plain b)])))
      :bind (if (and (class? b) (proxy-name? (.getName ^Class b))) (.add ^java.util.Queue (:proxies trace) [a b]) (spoil kind))
      :namespace (when (symbol? a) (note trace kind (plain a) nil))
      :create (when-not (Namespace/find a) (spoil kind))
      :all-namespaces (when-not (analyzing? trace) (spoil kind))
      :names (when-not (analyzing? trace) (some-> (find-ns (symbol (str a))) ns-name (as-> owner (note trace kind owner nil))))
      :metadata (if (instance? Namespace a) (note trace kind (ns-name a) nil) (note-var trace kind a))
      (:class :initialized) (note-class trace kind a)
      :members (when (class? a) (note-class trace :class (.getName ^Class a)))
      :define (.add ^java.util.Queue (:classes trace) [a b])
      (:property :variable) (if a (note trace kind a nil) (spoil kind))
      :locale (note trace kind nil nil)
      (:found :opened :measured :listing) (note-path trace kind (File. (str a)))
      (spoil kind))))

(defn check-specs-unwatched
  "Checking a macro call reads the registry of all specs. Only the macro's own matters, and clojure.core's are fixed."
  []
  (alter-var-root (resolve 'clojure.spec.alpha/macroexpand-check)
                  (fn [check]
                    (fn [^Var v arguments]
                      (let [macro (symbol v)
                            fixed? (hooks/unwatched #(or (= "clojure.core" (namespace macro))
                                                         (do (some-> (.get active) (note :spec macro nil))
                                                             (nil? (facts/spec-of macro)))))]
                        (if fixed? (hooks/unwatched #(check v arguments)) (check v arguments)))))))

(defn new-trace [covered?]
  {:facts (ConcurrentHashMap.) :roots (ConcurrentHashMap.) :interns (ConcurrentLinkedQueue.) :proxies (ConcurrentLinkedQueue.)
   :classes (ConcurrentLinkedQueue.) :spoiled (atom nil) :bindings (get-thread-bindings) :covered? covered?})

(defn with-trace
  "Calls `f`, and adds what it does to the trace, if there is one."
  [trace f]
  (let [outer (.getAndSet active trace)]
    (try (f) (finally (.set active outer)))))

(defn note-symbols
  "A macro may have looked up the symbols of its form in a way that cannot be seen."
  [trace form]
  (when (analyzing? trace)
    (with-trace trace
      #(doseq [sym (filter symbol? (tree-seq coll? seq form))]
         (try (clojure.lang.Compiler/maybeResolveIn *ns* sym) (catch Exception _ nil))))))

(defn why-unrepeatable
  "Nil if the facts, the vars, the proxies and the classes of the trace are all that there was to it."
  [{:keys [facts spoiled bindings classes]}]
  (or @spoiled
      (some (fn [[[kind a b :as subject] seen]] (when (and (#{:value :extensions} kind) (not= seen (facts/observe kind a b))) subject)) facts)
      (some (fn [[^Var v value]] (when (and (.ns v) (not (identical? value @v))) v)) bindings)
      (when-not (or (empty? classes) (apply distinct? (map first classes))) :classes)))
