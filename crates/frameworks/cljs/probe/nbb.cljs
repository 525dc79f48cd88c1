(ns verdikt.nbb
  "What the probe needs of nbb."
  (:require ["node:module" :as module]
            [cljs.test :as t]
            [clojure.data]
            [nbb.classpath :as classpath]
            [nbb.core :as nbb]
            [sci.core :as sci]))

;; An assertion here reports the file that is being loaded as it runs, so its own is noted as it expands.
(def assertion-files (atom {}))

;; Only a list has a line, so one such as (is false) leaves its place here as it runs.
(def last-place (atom nil))

(defn redefine
  "Returns the function that undoes it."
  [v value]
  (let [before @v]
    (alter-var-root v (constantly value))
    #(alter-var-root v (constantly before))))

(defn noting-places [expand]
  (fn [whole env message form]
    (let [line (:line (meta form))
          expansion (expand whole env message form)]
      (swap! assertion-files update [line form] conj *file*)
      (if line
        expansion
        `(do (reset! last-place ['~form ~*file* ~(:line (meta whole))]) ~expansion)))))

(defn places [{:keys [line expected]}]
  (let [[form file own-line] @last-place]
    (if (and own-line (= form expected))
      [#js {:file file :line own-line}]
      (for [file (@assertion-files [line expected])]
        #js {:file file :line line}))))

(defn interns [ns-name]
  (some-> (find-ns (symbol ns-name)) ns-interns))

(defn load-tests
  "A file that runs its own tests as it loads would run them twice, or end the process."
  [file]
  (let [undos [(redefine #'t/run-tests (constantly nil)) (redefine #'t/try-expr (noting-places @#'t/try-expr))]]
    (.finally (nbb/load-file file) (fn [] (run! #(%) undos)))))

(defn unload [ns-name]
  (doseq [[var-name v] (interns ns-name)
          :when (or (:test (meta v)) ('#{cljs-test-once-fixtures cljs-test-each-fixtures} var-name))]
    (ns-unmap (symbol ns-name) var-name)))

(defn on-report [kind method]
  (let [dispatch [::t/default (keyword kind)]
        before (get-method t/report dispatch)
        use-method #(defmethod t/report dispatch [report] (% report))]
    (use-method method)
    #(use-method before)))

(defn on-print [out err]
  (let [undos [(redefine #'*print-fn* out) (redefine #'*print-err-fn* err) (redefine #'*print-newline* true)]]
    (fn [] (run! #(%) undos))))

(defn add-folders
  "A REPL is often started without the tests on its classpath."
  [folders]
  (run! classpath/add-classpath (remove (set (.split (str (classpath/get-classpath)) ":")) folders)))

(defn frame [{:keys [ns file line] :as element}]
  #js {:name (str ns (some->> (:name element) (str "/"))) :file file :line line})

(defn wrapper? [thrown]
  (and (= :sci/error (:type (ex-data thrown))) (some? (ex-cause thrown))))

(defn unwrap
  "The interpreter wraps what is thrown in an error of its own, which has the frames."
  [thrown]
  (when (= :sci/error (:type (ex-data thrown)))
    (let [error (first (drop-while wrapper? (iterate ex-cause thrown)))
          elements (filter :line (or (seq (sci/stacktrace thrown)) [(ex-data thrown)]))]
      #js {:error (if (= :sci/error (:type (ex-data error))) (js/Error. (ex-message error)) error)
           :frames (to-array (map frame elements))})))

(def async-type (type (t/async done (done))))

(def runtime
  #js {:resolve #(some-> (resolve (symbol %)) deref)
       :load (fn [ns-name file] (when (empty? (interns ns-name)) (load-tests file)))
       :reload load-tests
       :addFolders add-folders
       :isLoaded (comp some? seq interns)
       :unload unload
       :vars #(to-array (filter (comp :test meta) (vals (interns %))))
       :isAsync #(instance? async-type %)
       :onReport on-report
       :onPrint on-print
       :print #(binding [*print-length* 50 *print-level* 4] (pr-str %))
       :placesOf (comp to-array places)
       :unwrap unwrap})

(defn start [main-file]
  (((module/createRequire main-file) main-file) runtime))
