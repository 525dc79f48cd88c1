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
  "Returns a map for each library. `spoiled?` says whether anything went wrong as one loaded."
  [libs spoiled?]
  (let [known (set (all-ns))]
    (mapv (fn [lib]
            (let [loaded? (try (require (symbol lib)) true (catch Throwable _ false))]
              {:name lib
               :sound (and (not (spoiled? lib)) loaded?)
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

(defn- drain [^java.util.Set found]
  (let [all (vec found)]
    (.clear found)
    all))

(defn- noting
  "A `load-lib` that notes what each namespace requires, even if that is loaded already."
  [requires load-lib]
  (fn [prefix lib & options]
    (when-not (= [:as-alias] (take-nth 2 options))
      (swap! requires update (str *ns*) conj (str (some-> prefix (str ".")) lib)))
    (apply load-lib prefix lib options)))

(defn- leaned-on
  "The namespaces that the library looked for without requiring them, and that a run may or may not
  have loaded by then. Looking for their sources makes those inputs of the build."
  [lib seen requires given]
  (let [reach (fn reach [found lib] (if (found lib) found (reduce reach (conj found lib) (requires lib))))
        sought (into (set (drain (seen "namespace"))) (keep (comp namespace symbol)) (drain (seen "symbol")))
        class-name? #(re-find #"(^|\.)[A-Z][^.]*$" %)]
    (filterv #(source-of (string/escape % {\. \/ \- \_}))
             (remove (some-fn given class-name? (reach #{} lib)) sought))))

(defn- finish [folder file report]
  (spit (io/file folder file) (channel/json report) :encoding "UTF-8")
  (System/exit 0))

(defn compile-libraries [folder & libs]
  (let [classes (doto (io/file folder "libraries") .mkdir)
        files-below (record/lazily 'verdikt.packing/files-below)
        seen ((record/lazily 'verdikt.watch/start) folder)
        ^java.util.Set effects (seen "effect")
        given (into #{"clojure.core.specs.alpha"} (map str) (all-ns))
        required (atom {})
        spoiled? (fn [lib] (seq (into (drain effects) (leaned-on lib seen @required given))))
        loads (atom [])
        watch (fn [load path]
                (let [resource (compiled/full-name path)
                      source (source-of resource)]
                  (when (and source (= "file" (.getProtocol (io/resource source))))
                    (.add effects source)
                    (throw (SecurityException. "a library may not load the project's code")))
                  (swap! loads conj {:resource resource :source source})
                  (load path)))
        results (with-redefs [load (let [load load] (fn [& paths] (run! #(watch load %) paths)))
                              clojure.core/load-lib (noting required @#'clojure.core/load-lib)]
                  (binding [*compile-files* true *compile-path* (str classes)]
                    (load-each libs spoiled?)))
        inputs (into {} (for [[kind subjects] seen] [kind (vec subjects)]))
        files (files-below classes)
        requires (for [lib (remove (comp given str) (loaded-libs)) :when (find-ns lib)]
                   [(str lib) (vec (@required (str lib)))])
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
