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

(defn- settings []
  (if @record/greeted? @record/settings (record/expected)))

(def ^:private skipped (delay (set (:skipped (settings)))))

(def ^:private progress
  "Whether the tests have been :loaded? and :started?, whether they :stopped? at a failure, and the
  number of failures that Kaocha has :counted in its suites."
  (atom {:counted 0}))

(defn- load-first
  "Kaocha would give up on the whole suite at the first namespace that does not load."
  [testable _config]
  (let [lib (:kaocha.ns/name testable)]
    (cond
      (or (not (namespace? testable)) (:kaocha.testable/skip testable)) testable
      (@skipped (str lib)) (skip testable)
      (record/load-namespace lib) testable
      :else (skip testable))))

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

(defn- follow-retries
  "The plugin kaocha-retry reports only a test's last try."
  []
  (let [failed (atom nil)
        follow (fn [capture test & [reports :as more]]
                 (let [[earlier failures ms] @failed
                       _ (when (and failures (identical? earlier test)) (record/send-try failures ms))
                       started (System/nanoTime)
                       result (apply capture test more)
                       thrown (when (vector? result) (second result))]
                   (reset! failed [test
                                   (seq (concat (filter #(is? "fail-type?" %) (some-> reports deref))
                                                (when thrown [{:type :error :actual thrown}])))
                                   (record/ms-since started)])
                   result))]
    (some-> (find-ns 'kaocha-retry.plugin) (ns-resolve 'with-capture-report) (alter-var-root #(partial follow %)))))

(defn- choose [plan]
  (follow-retries)
  (let [plan (update-children plan (partial describe plan))
        tests (mapv #(hash-map :test (::test %) :token (::token %)) (leaves plan))
        chosen (set (map :token (record/offer tests {})))
        prune (fn prune [testable]
                (if (and (::test testable) (not (chosen (::token testable))))
                  (skip testable)
                  (update-children testable prune)))]
    (swap! progress assoc :loaded? true)
    ;; With nothing to run, Kaocha exits at once.
    (reset! record/tests-over? (empty? chosen))
    (update-children plan prune)))

(defn- before [testable _plan]
  (when (and (::test testable) (not (:kaocha.testable/skip testable)))
    (swap! progress assoc :started? true)
    (record/start-test (::test testable) (when (:kaocha.var/var testable) record/not-called)))
  testable)

(defn- errored [testable]
  (assoc testable :kaocha.result/count 1 :kaocha.result/error 1))

(defn- run-leaf [run testable plan]
  (let [result (try (binding [record/*test* (::test testable)] (run testable plan))
                    (catch Throwable thrown
                      (when-not (:kaocha/fail-fast (ex-data thrown)) (record/add-fixture-fault thrown))
                      (errored testable)))]
    (record/stop-clock)
    result))

(defn- failures [result]
  (if-some [parts (:kaocha.result/tests result)]
    (reduce + (map failures parts))
    (+ (:kaocha.result/fail result 0) (:kaocha.result/error result 0))))

(defn- after
  "The project's own hooks have had their say on the result by now."
  [result plan]
  (cond
    (::test result) (when (and (pos? (failures result)) (zero? (:failures @record/state 0)))
                      (record/add :fail {:message "Kaocha counted a failure that was not reported"}))
    (some #(= (:kaocha.testable/id %) (:kaocha.testable/id result)) (:kaocha.test-plan/tests plan))
    (swap! progress update :counted + (failures result)))
  result)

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

(defn- after-tests [result]
  (record/await-tasks)
  (when-some [seed (when @record/failed? (:kaocha.plugin.randomize/seed result))]
    (when-not (neg? seed) (channel/emit :seed {:seed seed}))
    (channel/emit :note {:text (str "Kaocha's order was random: --seed " seed " repeats it")}))
  (swap! progress assoc :stopped? (and (:kaocha/fail-fast? result) @record/failed?))
  (reset! record/tests-over? true)
  (channel/emit :exiting {})
  result)

(defn- check-status
  "Kaocha's status is the number of failures, unless a hook or a plugin has failed the run."
  [status]
  (let [fail (fn [check message] (record/fail-check record/whole-suite check [{:type :fail :message message}]))
        covers? (find-ns 'kaocha.plugin.cloverage)]
    (cond
      (and covers? (= -3 status)) (fail "(coverage)" "coverage is below Cloverage's :fail-threshold")
      ;; Cloverage's status for more than 128 failures.
      (and covers? (= -2 status)) nil
      (not (<= 0 status (if @record/failed? (:counted @progress) 0)))
      (fail "(kaocha)" (str "a hook or a plugin failed the run: Kaocha's status is " status)))))

(defn- run-and-finish
  "Wraps all that Kaocha does once it has read its arguments. What goes wrong before the tests are
  loaded is left for it to print."
  [run & arguments]
  (let [[status thrown] (try [(apply run arguments)]
                             (catch Throwable thrown [(:kaocha/early-exit (ex-data thrown)) thrown]))
        {:keys [loaded? started? stopped?]} @progress]
    (when loaded?
      (cond
        status (check-status status)
        started? (record/fail-check record/whole-suite "(kaocha)"
                                    [(assoc (record/describe "assertion" :error {:actual thrown} {})
                                            :type :error :expected nil :message "a hook or a plugin threw")])
        :else (record/load-failed nil thrown))
      (record/finish stopped?))
    (cond loaded? (or status 1)
          thrown (throw thrown)
          :else status)))

(defn- exec-args
  "What `clojure -X` would pass for these aliases."
  [names]
  (let [basis (slurp (System/getProperty "clojure.basis") :encoding "UTF-8")
        aliases (:aliases ((record/lazily 'clojure.edn/read-string) {:default tagged-literal} basis))
        arguments (comp #(get aliases % %) :exec-args aliases keyword)]
    (apply merge (map arguments names))))

(defn- with-options
  "Kaocha decides whether to watch before it calls any hook, and --no-watch does not overrule tests.edn.
  Cloverage reads its thresholds as early."
  [apply-options config options]
  (let [{:keys [exec-aliases whole]} (settings)
        call (fn [function & arguments] (apply (resolve function) arguments))
        config (if (seq exec-aliases)
                 (call 'kaocha.config/merge-config config (call 'kaocha.config/normalize (exec-args exec-aliases)))
                 config)]
    (cond-> (dissoc (apply-options config options) :kaocha/watch?)
      (not whole) (-> (update :kaocha/cli-options dissoc :cov-fail-threshold)
                      (update :cloverage/opts dissoc :fail-threshold :line-fail-threshold :form-fail-threshold)))))

(def ^:private plugin
  {:kaocha.plugin/id :verdikt/kaocha
   :kaocha.hooks/config configure
   :kaocha.hooks/pre-load (fn [config] (settings) (channel/capture-output) config)
   :kaocha.hooks/pre-load-test load-first
   :kaocha.hooks/post-load choose
   :kaocha.hooks/pre-test before
   :kaocha.hooks/wrap-run wrap-run
   :kaocha.hooks/post-test after
   :kaocha.hooks/post-run after-tests})

(when-some [register (resolve 'kaocha.plugin/-register)]
  (.addMethod ^clojure.lang.MultiFn @register :verdikt/kaocha (fn [_ plugins] (conj plugins plugin))))

(some-> (resolve 'kaocha.config/apply-cli-opts) (alter-var-root #(partial with-options %)))
(some-> (resolve 'kaocha.runner/run) (alter-var-root #(partial run-and-finish %)))
