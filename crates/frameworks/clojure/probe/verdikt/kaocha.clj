(ns verdikt.kaocha
  "The probe as a Kaocha plugin. Kaocha is looked up at run time, so this compiles without it."
  (:require [clojure.test :as t]
            [verdikt.channel :as channel]
            [verdikt.record :as record]))

(defn- is? [kind x]
  ((record/lazily (symbol "kaocha.hierarchy" kind)) x))

(defn- namespace? [testable]
  (= :kaocha.type/ns (:kaocha.testable/type testable)))

(defn- skip [testable]
  (assoc (dissoc testable :kaocha.testable/load-error) :kaocha.testable/skip true))

(defn- children [testable]
  (remove :kaocha.testable/skip (:kaocha.test-plan/tests testable)))

(defn- update-children [testable f]
  (cond-> testable
    (:kaocha.test-plan/tests testable)
    (update :kaocha.test-plan/tests (partial mapv #(if (:kaocha.testable/skip %) % (f %))))))

(defn- leaves [testable]
  (filter ::test (tree-seq any? children testable)))

(defn- reporter [report]
  (let [kind (:type report)]
    (cond
      (is? "pass-type?" report) (record/add :pass report)
      (is? "error-type?" report) (record/add :error report)
      (= :kaocha.type.var/zero-assertions kind) (record/add :fail (assoc report :message "Test ran without assertions"))
      (is? "fail-type?" report) (record/add :fail report)
      (is? "pending?" report) (swap! record/state assoc :reason "pending")
      (not= :begin-test-var kind) (record/note-shrunk report)
      (next t/*testing-vars*) (record/called (:var report))
      :else (record/entered))))

(defn- configure
  "Kaocha's own reporters and its capture of output would only repeat the probe's work."
  [config]
  (let [built-in? #(and (symbol? %) (re-find #"^kaocha\.report[./]" (str %)))
        reporters (remove (some-fn nil? built-in? #{reporter}) (flatten [(:kaocha/reporter config)]))]
    (assoc config
           :kaocha/reporter (into [reporter] reporters)
           :kaocha.plugin.capture-output/capture-output? false)))

(def ^:private skipped (delay (set (:skipped @record/settings))))

(def ^:private loaded (atom []))

(defn- load-first
  "Kaocha would give up on the whole suite at the first namespace that does not load."
  [testable _config]
  (let [lib (:kaocha.ns/name testable)]
    (cond
      (or (not (namespace? testable)) (:kaocha.testable/skip testable)) testable
      (@skipped (str lib)) (skip testable)
      :else (do (swap! loaded conj (str lib))
                (if (record/load-namespace lib) testable (skip testable))))))

(defn- report-load-error
  "It is a suite's or a file's, so no namespace is named for a retest."
  [testable]
  (let [error (record/describe "load-error" (subs (str (:kaocha.testable/id testable)) 1) (:kaocha.testable/load-error testable))
        file (:kaocha.testable/load-error-file testable)]
    (channel/emit :suite-error (cond-> (dissoc error :ns) file (assoc :file file :line 1)))))

(defn- describe
  "Marks each leaf as a test, and reports what Kaocha could not load."
  [parent testable]
  (let [id (:kaocha.testable/id testable)
        metadata (merge (dissoc (:kaocha.testable/meta parent) :doc :file :line) (:kaocha.testable/meta testable))]
    (cond
      (:kaocha.testable/load-error testable) (do (report-load-error testable) (skip testable))
      (is? "leaf?" testable) (assoc testable
                                    ::test (record/test-of (or (namespace id) (name (:kaocha.testable/id parent))) (name id) metadata)
                                    ::token (Object.))
      :else (update-children testable (partial describe testable)))))

(defn- choose [plan]
  (let [plan (update-children plan (partial describe plan))
        tests (mapv #(hash-map :test (::test %) :token (::token %)) (leaves plan))
        chosen (set (map :token (record/offer tests {})))
        prune (fn prune [testable]
                (if (and (::test testable) (not (chosen (::token testable))))
                  (skip testable)
                  (update-children testable prune)))]
    (some-> (:load-order @record/settings) (spit (channel/json @loaded) :encoding "UTF-8"))
    ;; With nothing to run, Kaocha exits at once.
    (when (empty? chosen) (record/finish))
    (update-children plan prune)))

(defn- before [testable _plan]
  (when (and (::test testable) (not (:kaocha.testable/skip testable)))
    (record/start-test (::test testable) (when (:kaocha.var/var testable) record/not-called)))
  testable)

(defn- errored [testable]
  (assoc testable :kaocha.result/count 1 :kaocha.result/error 1))

(defn- run-leaf [run testable plan]
  (let [result (try (run testable plan)
                    (catch Throwable thrown
                      (when-not (:kaocha/fail-fast (ex-data thrown)) (record/add-fixture-fault thrown))
                      (errored testable)))
        counted (+ (:kaocha.result/fail result 0) (:kaocha.result/error result 0))]
    (when (and (pos? counted) (zero? (:failures @record/state 0)))
      (record/add :fail {:message "Kaocha counted a failure that was not reported"}))
    (record/stop-clock)
    result))

(defn- run-namespace [run testable plan]
  (let [result (volatile! (errored (dissoc testable :kaocha.test-plan/tests)))]
    (record/in-namespace (str (:kaocha.ns/name testable))
                         (map ::test (leaves testable))
                         #(and (:kaocha/fail-fast? plan) @record/failed?)
                         #(vreset! result (run testable plan)))
    @result))

(defn- wrap-run
  "Kaocha would end the whole run at a fixture that throws."
  [run _plan]
  (fn [testable plan]
    (cond
      (::test testable) (run-leaf run testable plan)
      (namespace? testable) (run-namespace run testable plan)
      :else (let [result (run testable plan)]
              (record/end-test)
              result))))

(defn- finish [result]
  (when-some [seed (when @record/failed? (:kaocha.plugin.randomize/seed result))]
    (channel/emit :note {:text (str "Kaocha's order was random: --seed " seed " repeats it")}))
  (record/finish (and (:kaocha/fail-fast? result) @record/failed?))
  result)

(def ^:private plugin
  {:kaocha.plugin/id :verdikt/kaocha
   :kaocha.hooks/config configure
   :kaocha.hooks/pre-load (fn [config] @record/settings (channel/capture-output) config)
   :kaocha.hooks/pre-load-test load-first
   :kaocha.hooks/post-load choose
   :kaocha.hooks/pre-test before
   :kaocha.hooks/wrap-run wrap-run
   :kaocha.hooks/post-run finish})

(when-some [register (resolve 'kaocha.plugin/-register)]
  (.addMethod ^clojure.lang.MultiFn @register :verdikt/kaocha (fn [_ plugins] (conj plugins plugin))))

;; Kaocha decides whether to watch before it calls any hook, and --no-watch does not overrule tests.edn.
(some-> (resolve 'kaocha.config/apply-cli-opts)
        (alter-var-root (partial comp #(dissoc % :kaocha/watch?))))
