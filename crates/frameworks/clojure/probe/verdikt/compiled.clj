(ns verdikt.compiled
  "Libraries that were compiled ahead of the run stand in for their sources only while the result
  would be the same."
  (:require [clojure.java.io :as io]
            [clojure.test :as t])
  (:import (clojure.lang Atom MultiFn RT Var)))

(def ^:private sources
  "The source of each compiled resource, by the name that `load` knows it by."
  (if-some [listing (io/resource "verdikt/compiled.edn")]
    (read-string (slurp listing))
    {}))

(defn full-name
  "A relative argument of `load` starts from the folder of the current namespace."
  [^String path]
  (subs (if (.startsWith path "/") path (str (#'clojure.core/root-directory (ns-name *ns*)) "/" path)) 1))

(defn- circumstances
  "What compiling may depend on, beyond the files and variables that the runner has checked."
  []
  [(dissoc (into {} (System/getProperties)) "user.timezone" "java.class.path")
   (java.util.Locale/getDefault)
   (methods t/assert-expr)
   *assert* *unchecked-math* *compiler-options* *data-readers* *default-data-reader-fn*])

(defn- setting
  "A library's var may configure its macros. Extending a protocol or a hierarchy does not."
  [^Var v]
  (let [root (.getRawRoot v)]
    (cond (instance? Atom root) @root
          (instance? MultiFn root) (methods root)
          (and (map? root) (not (sorted? root)) (or (:on-interface root) (:ancestors root))) nil
          :else root)))

(def ^:private state
  (atom {:loaded #{} :vars [] :settings []}))

(def ^:private ^:dynamic *inside* false)

(defn- undisturbed? [{:keys [vars settings] :as before}]
  (and (= (:circumstances before) (circumstances))
       (every? true? (map #(identical? (setting %1) %2) vars settings))))

(defn- load-compiled [load path]
  (let [known (set (all-ns))
        ;; The probe extends Kaocha, which has no say in how a library compiles.
        kaocha? #(.startsWith (str %) "kaocha.")]
    (binding [*inside* true] (load path))
    (let [vars (into (:vars @state) (comp (remove known) (remove kaocha?) (mapcat ns-interns) (map val)) (all-ns))]
      (swap! state assoc :vars vars :settings (mapv setting vars) :circumstances (circumstances)))))

(defn- load-one
  "After one library has come from source, so must the rest: they may be linked to its classes."
  [load path]
  (let [resource (full-name path)
        source (sources resource)
        before @state
        stale? (and source (or (:stale? before) ((:loaded before) resource) (not (or *inside* (undisturbed? before)))))]
    (when source
      (swap! state assoc :loaded (conj (:loaded before) resource) :stale? stale?))
    (cond stale? (RT/loadResourceScript source)
          (and source (not *inside*)) (load-compiled load path)
          :else (load path))))

(defn guard-loading []
  (when (seq sources)
    (swap! state assoc :circumstances (circumstances))
    (alter-var-root #'load (fn [load] (fn [& paths] (run! #(load-one load %) paths))))))
