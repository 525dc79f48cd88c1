(ns leiningen.verdikt
  "A task that prepares the project as `lein test` does, and tells the runner how that would start it."
  (:require [clojure.string :as string]
            [leiningen.core.classpath :as classpath]
            [leiningen.core.eval :as eval]
            [leiningen.core.project :as project]
            [leiningen.with-profile :as with-profile]))

(defn- say
  "One line for each value, which is written in hexadecimal so that no encoding can harm it."
  [field values]
  (doseq [value values]
    (println "verdikt" field (string/join (map #(format "%02x" %) (.getBytes (str value) "UTF-8"))))))

(defn- build-inputs
  "The folders whose change calls for the preparation again."
  [{:keys [aot prep-tasks java-source-paths source-paths test-paths compile-path]}]
  (let [compiles-clojure? (or (= :all aot) (seq aot) (seq (remove #{"javac" "compile"} prep-tasks)))]
    (concat java-source-paths [compile-path] (when compiles-clojure? (concat source-paths test-paths)))))

(defn- as-aliased
  "Applies the profiles of an alias that stands for `test`. Of several sets, it takes the first."
  [project]
  (let [[task groups] (get-in project [:aliases "test"])]
    (if (#{"with-profile" "with-profiles"} task)
      (project/set-profiles project (with-profile/profiles-in-group project (first (string/split groups #":"))))
      project)))

(defn verdikt [base]
  (let [project (project/merge-profiles (as-aliased base) [:test])
        _ (eval/prep project)
        classpath-words (eval/classpath-arg project)
        agents (take-while #(not= "-classpath" %) classpath-words)
        settings (for [[k v] (:global-vars project)] (list 'set! k v))]
    (binding [*print-length* nil *print-level* nil]
      (say "java" (remove nil? [(:java-cmd project)]))
      (say "option" (concat agents (#'eval/get-jvm-args project)))
      (say "classpath" (classpath/get-classpath project))
      (when (= :leiningen (:eval-in project))
        (say "classpath" (remove empty? (string/split (System/getProperty "java.class.path") #":"))))
      (say "test-path" (:test-paths project))
      (say "prelude" (map pr-str (concat settings (:injections project))))
      (say "selector" (map pr-str (remove #{nil '(constantly true)} [(:default (:test-selectors project))])))
      (say "input" (build-inputs project)))))
