(ns verdikt.nbb
  "Starts the probe on nbb."
  (:require ["node:module" :as module]
            [cljs.test :as t]
            [clojure.data]
            [nbb.core :as nbb]
            [sci.core :as sci]))

;; An assertion here reports the file that is being loaded as it runs, so its own is noted as it expands.
(def assertion-files (atom {}))

;; Only a list has a line, so one such as (is false) leaves its place here as it runs.
(def last-place (atom nil))

(alter-var-root #'t/try-expr
                (fn [expand]
                  (fn [whole env message form]
                    (let [line (:line (meta form))
                          expansion (expand whole env message form)]
                      (swap! assertion-files update [line form] conj *file*)
                      (if line
                        expansion
                        `(do (reset! last-place ['~form ~*file* ~(:line (meta whole))]) ~expansion))))))

(defn places [{:keys [line expected]}]
  (let [[form file own-line] @last-place]
    (if (and own-line (= form expected))
      [#js {:file file :line own-line}]
      (for [file (@assertion-files [line expected])]
        #js {:file file :line line}))))

(def run-tests t/run-tests)

(defn load-namespace
  "One that runs its own tests as it loads would run them twice, or end the process."
  [ns-name file]
  (when-not (some-> (find-ns (symbol ns-name)) ns-interns seq)
    (alter-var-root #'t/run-tests (constantly (constantly nil)))
    (.then (nbb/load-file file) #(alter-var-root #'t/run-tests (constantly run-tests)))))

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

(def main ((module/createRequire *file*) "./main.cjs"))

(main #js {:resolve #(some-> (resolve (symbol %)) deref)
           :load load-namespace
           :vars #(to-array (filter (comp :test meta) (vals (ns-interns (symbol %)))))
           :isAsync #(instance? async-type %)
           :onReport (fn [kind method] (defmethod t/report [::t/default (keyword kind)] [report] (method report)))
           :print #(binding [*print-length* 50 *print-level* 4] (pr-str %))
           :placesOf (comp to-array places)
           :unwrap unwrap})
