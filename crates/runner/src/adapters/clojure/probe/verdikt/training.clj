(ns verdikt.training
  "Compiles a project's libraries, and finds out what that depended on. No project code is loaded."
  (:require [clojure.java.io :as io]
            [clojure.string :as string]
            [clojure.test :as t]
            [verdikt.channel :as channel]
            [verdikt.compiled :as compiled]
            [verdikt.record :as record])
  (:import (clojure.lang Atom MultiFn Var)))

(def ^:private scalars
  [Boolean Number String clojure.lang.Keyword java.time.temporal.Temporal java.util.Date java.util.UUID])

(defn- shape
  "Enough of a value to tell when a clock, chance or a macro's side effect went into it."
  [value depth]
  (cond
    (some #(instance? % value) scalars) (str value)
    (zero? depth) nil
    (instance? Atom value) (shape @value (dec depth))
    (instance? MultiFn value) (count (methods value))
    (and (or (map? value) (vector? value) (set? value)) (.startsWith (.getName (class value)) "clojure.lang."))
    (frequencies (map #(shape % (dec depth)) (if (map? value) (vals value) value)))))

(defn- fingerprint [namespaces]
  (hash (into {} (for [namespace namespaces, [_ ^Var v] (ns-interns namespace)
                       :let [found (shape (.getRawRoot v) 3)] :when found]
                   [(str v) found]))))

(defn- load-each
  "Returns a map for each library. `spoiled?` says whether anything has gone wrong since it last did."
  [libs spoiled?]
  (let [known (set (all-ns))]
    (mapv (fn [lib]
            (let [loaded? (try (require (symbol lib)) true (catch Throwable _ false))]
              {:name lib
               :sound (and (not (spoiled?)) loaded?)
               :fingerprint (str (fingerprint (remove known (all-ns))))}))
          libs)))

(defn- source-of [resource]
  (some #(when (io/resource %) %) [(str resource ".clj") (str resource ".cljc")]))

(defn- namespace-of
  "The namespace that defined a class, whose name starts with that of the namespace."
  [class-name]
  (some-> (re-find #"^[^$]+(?=\$)|^.+(?=\.)" class-name) (string/replace "_" "-")))

(defn- providers
  "Names that mean something only once a certain namespace is loaded."
  [classes]
  (concat (for [path (keys classes) :when (not (re-find #"\$|__init" path))
                :let [class-name (string/replace (string/replace path #"\.class$" "") "/" ".")]]
            [class-name (namespace-of class-name)])
          (for [[head method] (methods t/assert-expr) :when (and (symbol? head) (not (resolve (symbol "clojure.core" (name head)))))]
            [(str head) (namespace-of (.getName (class method)))])
          (for [[tag ^Var reader] *data-readers*]
            [(str tag) (str (.ns reader))])))

(defn- finish [folder file report]
  (spit (io/file folder file) (channel/json report) :encoding "UTF-8")
  (System/exit 0))

(defn compile-libraries [folder & libs]
  (let [classes (doto (io/file folder "libraries") .mkdir)
        files-below (record/lazily 'verdikt.packing/files-below)
        seen ((record/lazily 'verdikt.watch/start) folder)
        ^java.util.Set effects (seen "effect")
        loaded-before (loaded-libs)
        loads (atom [])
        watch (fn [load path]
                (let [resource (compiled/full-name path)
                      source (source-of resource)]
                  (when (and source (= "file" (.getProtocol (io/resource source))))
                    (.add effects source)
                    (throw (SecurityException. "a library may not load the project's code")))
                  (swap! loads conj {:parent (str *ns*) :resource resource :source source})
                  (load path)))
        results (with-redefs [load (let [load load] (fn [& paths] (run! #(watch load %) paths)))]
                  (binding [*compile-files* true *compile-path* (str classes)]
                    (load-each libs #(let [spoiled? (seq (vec effects))] (.clear effects) spoiled?))))
        inputs (into {} (for [[kind subjects] seen] [kind (vec subjects)]))
        files (files-below classes)
        children (group-by :parent @loads)
        requires (for [lib (remove loaded-before (loaded-libs)) :when (find-ns lib)]
                   [(str lib) (concat (map str (vals (ns-aliases lib)))
                                      (map #(string/escape (:resource %) {\/ \. \_ \-}) (children (str lib))))])
        sources (for [{:keys [resource source]} @loads :when (files (str resource "__init.class"))]
                  [resource source])]
    ((record/lazily 'verdikt.packing/write-jar) (io/file folder "libraries.jar")
                                                (assoc files "verdikt/compiled.edn" (pr-str (into {} sources))))
    (finish folder "compiled.json" {:libraries results
                                    :inputs inputs
                                    :requires (into {} requires)
                                    :providers (into {} (providers files))})))

(defn check-libraries
  "Loads the compiled libraries, and whatever else belongs in the JVM's archive of classes."
  [folder & libs]
  (let [results (load-each libs (constantly false))]
    ((record/lazily 'verdikt.rehearsal/rehearse))
    (run! require '[clojure.core.server clojure.data])
    (with-open [jar (java.util.zip.ZipFile. (io/file folder "probe.jar"))]
      (doseq [entry (enumeration-seq (.entries jar))
              :let [class-name (second (re-find #"^(verdikt/(?!watch|packing).*)\.class$" (str entry)))]
              :when class-name]
        (Class/forName (string/replace class-name "/" ".") false (ClassLoader/getSystemClassLoader))))
    (finish folder "checked.json" {:libraries results})))
