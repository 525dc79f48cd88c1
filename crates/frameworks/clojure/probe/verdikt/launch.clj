;; This comes first, as it speeds up every ns form.
(run! require '[verdikt.refer])

(ns verdikt.launch
  "The entry point of the compiled probe. It does what clojure.main does, with the loader in place
  before user.clj, which is the project's own code."
  (:require [clojure.java.io :as io]
            [clojure.main :as main]
            [clojure.string :as string]
            [verdikt.channel :as channel]
            [verdikt.loader :as loader]
            [verdikt.probe :as probe]
            [verdikt.record :as record]))

(def ^:private initialized?
  "Before 1.10.1, Clojure makes the namespace `user` as soon as it is loaded."
  (some? (find-ns 'user)))

(defn- as-main
  "With the bindings that boot.clj has as a script."
  [f]
  (main/with-bindings
    (set! *ns* (clojure.lang.Namespace/findOrCreate 'user))
    (with-bindings* {clojure.lang.Compiler/LOADER (clojure.lang.RT/makeClassLoader) #'*file* "verdikt/boot.clj"} f)))

(defn- run [how]
  (channel/capture-output)
  (loader/install (assoc how :folder (:cache (record/expected))))
  (record/note-usage)
  (when (and (:avoids-project (record/expected)) (io/resource "user.clj"))
    (record/await-run "user.clj"))
  (try (when-not initialized? (clojure.lang.RT/init))
       (catch Throwable thrown (record/await-run "an error in user.clj") (throw thrown)))
  (as-main probe/serve))

(defn- covered
  "Tells the paths that need no watching: the runner knows of the JDK and the jars."
  [{:keys [cache]} classpath]
  (let [jars (set (filter #(.isFile (io/file %)) (string/split classpath #":")))
        folders [(str (System/getProperty "java.home") "/") "/proc/" "/sys/" "/dev/"]]
    (fn [^String path]
      (or (jars path) (.startsWith path ^String cache)
          (and (some #(.startsWith path ^String %) folders) (not (.startsWith path "/dev/shm/")))))))

(defn- run-early
  "Starts on the plan in a file, before any run has asked. `prepare` returns what the loader is to do."
  [file prepare wait]
  (let [plan (read-string (slurp file :encoding "UTF-8"))
        covered? (covered plan (System/getProperty "java.class.path"))]
    (System/setProperty "sun.java.command" "verdikt.Main")
    (record/expect plan wait)
    (run (as-main #(prepare plan covered?)))))

(defn main [[role argument] ^Thread preloading]
  (.join preloading)
  (case role
    nil (run {})
    "spare" (run-early argument (record/lazily 'verdikt.early.spare/prepare) (record/lazily 'verdikt.early.spare/wait))
    "train" (run-early argument (record/lazily 'verdikt.training/prepare)
                       (fn [_] ((record/lazily 'verdikt.training/finish) (record/expected))))
    "archive" (as-main #((record/lazily 'verdikt.training/load-for-archive) argument))))
