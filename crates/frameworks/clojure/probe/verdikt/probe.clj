(ns verdikt.probe
  "Runs clojure.test namespaces for the runner."
  (:require [clojure.test :as t]
            [verdikt.channel :as channel]
            [verdikt.record :as record]))

(def ^:private original-report
  "In a REPL, the user may have put a plain function in its place."
  (if (instance? clojure.lang.MultiFn t/report)
    t/report
    (doto (clojure.lang.MultiFn. "report" :type :default #'clojure.core/global-hierarchy)
      (.addMethod :default (constantly nil)))))

(def ^:private counters (atom nil))

(def ^:private all-counters
  "Those of every namespace so far. A future keeps the ones that were bound when it was made."
  (atom #{}))

(def ^:private hook-namespace
  "Set while a test-ns-hook decides what runs."
  (atom nil))

(defn- metadata [v]
  (merge (dissoc (meta (:ns (meta v))) :doc :file :line) (meta v)))

(defn- counted-failures []
  (let [counts @@counters]
    (+ (:fail counts 0) (:error counts 0))))

(defn- count-as [kind report]
  (when (= :pass kind) (t/inc-report-counter :pass))
  (record/add kind report)
  (when-not (= :pass kind)
    (t/inc-report-counter kind)
    (swap! record/state assoc :counted (counted-failures))))

(defn- heed-counters
  "Calls `f`. If that counts a failure without reporting one, files what `report` returns."
  [f report]
  (let [before (counted-failures)]
    (f)
    (when (< (max before (:counted @record/state 0)) (counted-failures))
      (record/add :fail (report))
      (swap! record/state assoc :counted (counted-failures)))))

(defn- foreign-report
  "A library's own type of report fails the test if its method counts a failure."
  [method report]
  (let [printed (java.io.StringWriter.)]
    (heed-counters (fn [] (binding [t/*test-out* printed] (method report)))
                   (fn [] (assoc report :verdikt/printed (str printed))))
    (.write ^java.io.Writer t/*test-out* (str printed))))

(defn- begin-var [v]
  (let [var-name (:name (meta v))
        hook @hook-namespace]
    (cond
      (next t/*testing-vars*) (record/called v)
      hook (record/start-test (record/test-of hook (if (= hook (:ns (meta v))) var-name (subs (str v) 2)) (meta v))
                              nil))))

(defn- end-var []
  (when (and @hook-namespace (not (next t/*testing-vars*)))
    (record/stop-clock)
    (record/end-test)
    (channel/emit :loading {:ns (str @hook-namespace) :timed true})))

(defn- unknown? [method]
  (identical? method (get-method original-report :default)))

(defn- handle [report]
  (let [kind (:type report)
        method (or (get (methods t/report) kind) (get-method original-report kind))]
    (cond
      ;; A test is running tests of its own, and will look at their results itself.
      (and (thread-bound? #'t/*report-counters*) (not (@all-counters t/*report-counters*))) (method report)
      (#{:pass :fail :error} kind) (count-as kind report)
      (= :begin-test-var kind) (do (begin-var (:var report)) (method report))
      (= :end-test-var kind) (do (method report) (end-var))
      (#{:begin-test-ns :end-test-ns} kind) (binding [t/*test-out* (java.io.StringWriter.)] (method report))
      (and (record/note-shrunk report) (unknown? method)) nil
      (and (unknown? method) (re-find #"[:/](fail|failure|mismatch)$" (str kind))) (count-as :fail report)
      :else (foreign-report method report))))

(def ^:private reporter
  "It is a multimethod, as a library that a test loads may add methods to it."
  (doto (clojure.lang.MultiFn. "report" (constantly ::any) :default #'clojure.core/global-hierarchy)
    (.addMethod ::any handle)))

(defn- run-vars [namespace tests stopped?]
  (let [each (t/join-fixtures (::t/each-fixtures (meta namespace)))
        run (fn [test]
              (when-not (stopped?)
                (record/start-test (:test test) record/not-called)
                (try (heed-counters (fn [] (binding [record/*test* (:test test)]
                                             (each (fn [] (record/entered) (t/test-var (:var test))))))
                                    (fn [] {:message "The test counted a failure without reporting it"}))
                     (catch Throwable thrown (record/add-fixture-fault thrown)))
                (record/stop-clock)))]
    ((t/join-fixtures (::t/once-fixtures (meta namespace))) (fn [] (run! run tests)))))

(defn- run-hook
  "What the hook asserts or throws outside any test is filed under its own name."
  [namespace hook]
  (reset! hook-namespace namespace)
  (try (heed-counters (:var hook) (fn [] {:message "A test counted a failure without reporting it"}))
       (catch Throwable thrown (record/add :error {:actual thrown :verdikt/fault true}))
       (finally (reset! hook-namespace nil)))
  (when (seq (:assertions @record/state))
    (record/start-test (:test hook) nil)))

(defn run-namespace [namespace tests stopped?]
  (let [hook (when (:hook? (peek tests)) (peek tests))]
    (binding [t/*report-counters* (reset! counters (ref t/*initial-report-counters*))]
      (swap! all-counters conj t/*report-counters*)
      (record/in-namespace (str namespace) (when-not hook (map :test tests)) stopped?
                           (fn []
                             (t/do-report {:type :begin-test-ns :ns namespace})
                             (if hook (run-hook namespace hook) (run-vars namespace tests stopped?))
                             (t/do-report {:type :end-test-ns :ns namespace}))))))

(defn tests-in
  "In source order, and then the test-ns-hook if there is one."
  [namespace]
  (let [interns (ns-interns namespace)
        hook (interns 'test-ns-hook)
        test (fn [v] {:var v :namespace namespace :test (record/test-of namespace (:name (meta v)) (metadata v))})
        tests (vec (sort-by (comp (juxt :file :line :var) :test) (map test (filter (comp :test meta) (vals interns)))))]
    (if hook (conj tests (assoc (test hook) :hook? true)) tests)))

(defn- choose
  "The tests to run, by namespace. `default?` says which the project runs without being asked."
  [suites default?]
  (let [hooked? (comp :hook? peek)
        offer (fn [tests fields]
                (let [optional (fn [at test] (when-not (default? (:var test)) at))]
                  (record/offer tests (assoc fields :optional (keep-indexed optional tests)))))
        ;; A hook cannot be resumed, so it is left out if an earlier process got through part of it.
        whole (fn [tests]
                (let [offered (if (some (comp default? :var) tests) record/offer offer)]
                  (when (= tests (offered tests {:together true})) tests)))
        hooks (into [] (mapcat whole) (filter hooked? suites))]
    (group-by :namespace (concat hooks (offer (into [] cat (remove hooked? suites)) {})))))

(defn with-reporter
  "The root is replaced, so that assertions on any thread count."
  [f]
  (with-redefs [t/report reporter] (f)))

(defn reporting? []
  (identical? reporter (.getRawRoot #'t/report)))

(defn run [settings]
  (let [selector (some-> (:selector settings) load-string)
        ;; Leiningen's selector may be a pair: one for namespaces, and one for tests.
        load? #(if (vector? selector) (some-fn (comp (set (:named %)) str) (first selector)) identity)
        select (if (vector? selector) (second selector) (or selector identity))
        load-each (fn [settings from]
                    (into [] (comp (drop from) (map symbol) (filter (load? settings)) (keep record/load-namespace))
                          (:namespaces settings)))
        ;; A spare has loaded those of its plan, which the run's own list starts with.
        early (load-each settings 0)
        asked (record/await-run (if (:avoids-project settings) "the project's code" "the tests"))
        namespaces (into early (load-each asked (count (:namespaces settings))))
        chosen (choose (map tests-in namespaces) (fn [v] (select (assoc (metadata v) :leiningen.test/var v))))
        cancelled? (:cancelled? settings (constantly false))
        stopped? (fn [] (or (cancelled?) (and (:fail-fast asked (:fail-fast settings)) @record/failed?)))]
    (with-reporter
      (fn []
        (run! (fn [namespace]
                (when (and (chosen namespace) (not (stopped?)))
                  (run-namespace namespace (chosen namespace) stopped?)))
              namespaces)
        (when-not (cancelled?) (record/await-tasks))))))

(defn- run-kaocha [settings]
  (let [main (record/lazily 'kaocha.runner/-main)]
    ;; Kaocha reads its settings once before it loads any plugin.
    (record/lazily 'verdikt.kaocha/plugin)
    (apply main (:kaocha (if (:avoids-project settings) (record/await-run "Kaocha's settings") settings)))))

(defn serve
  "Does what the runner's settings say, and ends the process."
  []
  (try
    (let [settings (record/expected)]
      (alter-var-root #'t/*test-out* (constantly *out*))
      (record/note-usage)
      (when (:explain settings)
        ((record/lazily 'verdikt.timing/time-libraries)))
      (some-> (:prelude settings) not-empty load-string)
      (if (:kaocha settings) (run-kaocha settings) (run settings)))
    (catch Throwable thrown
      (record/load-failed nil thrown)))
  (record/finish)
  (System/exit 0))

(defn main
  "With any argument, the process is a spare. Nothing watches it, so it loads nothing early."
  []
  (channel/capture-output)
  (when *command-line-args*
    (set! *command-line-args* nil)
    (let [claimed? #(.ready ^java.io.BufferedReader @channel/replies)]
      ((record/lazily 'verdikt.rehearsal/warm-probe) claimed?)
      ((record/lazily 'verdikt.rehearsal/warm-compiler) claimed?)))
  (serve))
