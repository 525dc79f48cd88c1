(ns verdikt.cognitect
  "Selectors, as Leiningen has them, that choose what Cognitect's test-runner would run."
  (:require [clojure.string :as string]
            [verdikt.record :as record]))

(defn namespace-selector [patterns]
  (fn [lib] (some #(re-matches (re-pattern %) (str lib)) patterns)))

(defn- named-var
  "Nil if its namespace exists, and this run has not loaded it."
  [qualified]
  (let [lib (or (namespace qualified) "user")
        path (string/replace (namespace-munge lib) "." "/")]
    (or (resolve qualified)
        (when (or (find-ns (symbol lib)) (not-any? #(record/project-file (str path %)) [".clj" ".cljc"]))
          (throw (IllegalArgumentException. (str "the alias for tests names " qualified ", which does not exist")))))))

(defn test-selector
  "That runner looks at a test's own metadata, and not at its namespace's. It filters only public tests,
  and runs the private ones of any namespace that has a public one left."
  [[vars includes excludes]]
  (let [named (delay (set (map (comp named-var symbol) vars)))
        tagged? (fn [tags v] (some #(get (meta v) (keyword (string/replace % #"^:" ""))) tags))
        kept? (fn [v]
                (and (or (empty? vars) (@named v))
                     (or (empty? includes) (tagged? includes v))
                     (not (tagged? excludes v))))]
    (fn [{v :leiningen.test/var}]
      (if (:private (meta v))
        (some kept? (filter (comp :test meta) (vals (ns-publics (:ns (meta v))))))
        (kept? v)))))
