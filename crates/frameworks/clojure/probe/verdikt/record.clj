(ns verdikt.record
  "Gathers what happens in each test, for clojure.test and for Kaocha alike."
  (:require [clojure.test :as t]
            [verdikt.channel :as channel]))

(def state
  "The :test that is open, with its :assertions so far, and the :unstarted ones of the :ns that is running.
  A test stays open until the next begins, so that a failing teardown still reaches it."
  (atom {:assertions []}))

(def ^:dynamic *test*
  "The test that this code runs for. Futures and go blocks inherit it, and may outlive that test."
  nil)

(def ^:dynamic *loading*
  "The test namespace for which code is being loaded."
  nil)

(def ^:private late
  "The failures that came when their test was over, by namespace."
  (atom {}))

(def ^:private loaded-namespaces (atom #{}))
(def ^:private started-namespaces (atom #{}))

(def limits
  "How much of a failure the runner keeps. It comes with the settings."
  (atom nil))

(def ^:private early
  "The :plan of a process that was started ahead of its run, and how to :wait for that."
  (atom nil))

(declare await-run)

(def ^:private loaders {#'require require #'load load #'refer refer})

(def lazily
  "The var of a qualified symbol, whose namespace is loaded when it is first needed. That may be
  within a test that has replaced the means of loading."
  (memoize (fn [qualified]
             (locking loaders
               (with-redefs-fn (if (:test @state) loaders {})
                 (fn [] (binding [*read-eval* true] (require (symbol (namespace qualified)))))))
             (find-var qualified))))

(defn describe
  "Calls a function of verdikt.failure, which a run without failures never compiles."
  [function & args]
  (apply (lazily (symbol "verdikt.failure" function)) args))

(defn project-file
  "The file of a resource, unless it is a library's."
  [^String path]
  (let [url (when path (.getResource (clojure.lang.RT/baseLoader) path))]
    (when (and url (= "file" (.getProtocol url)) (not (.contains (.getPath url) "/.gitlibs/")))
      (.getPath (.toURI url)))))

(def ^:private file-of (memoize project-file))

(defn test-of
  "A test as the runner wants it. The metadata holds that of its namespace too."
  [ns-name var-name metadata]
  (let [tag (fn [entry] (when (and (keyword? (key entry)) (val entry)) (subs (str (key entry)) 1)))
        only (fn [is-right? k] (when (is-right? (k metadata)) (k metadata)))]
    {:ns (str ns-name)
     :var (str var-name)
     :file (file-of (only string? :file))
     :line (only integer? :line)
     :doc (only string? :doc)
     :tags (keep tag (dissoc metadata :test :ns :name :file :line :column :doc :arglists
                             ::t/once-fixtures ::t/each-fixtures))}))

(def ^:private tests-began (delay (System/nanoTime)))

(defn offer
  "Lets the runner choose among the tests. Returns those to run."
  [tests fields]
  (when (and (:explain (await-run "the tests")) (not (realized? tests-began)))
    ((lazily 'verdikt.timing/tell-of-cache)))
  (force tests-began)
  (channel/emit :offer (assoc fields :tests (map :test tests)))
  (filterv some? (map (fn [test pick] (when (= \1 pick) test)) tests (channel/receive))))

(def failed? (atom false))

(defn ms-since [nanos]
  (/ (quot (- (System/nanoTime) nanos) 1000) 1000.0))

(defn- append [assertions assertion]
  (let [previous (peek assertions)]
    (if (= assertion (dissoc previous :repeats))
      (conj (pop assertions) (assoc previous :repeats (inc (:repeats previous 0))))
      (conj assertions assertion))))

(defn- short-text
  "A message or a context may be any value, and printing it must not fail the test."
  [value]
  (try (let [text (if (coll? value) (binding [*print-length* 20 *print-level* 3] (pr-str value)) (str value))]
         (subs text 0 (min 1000 (count text))))
       (catch Throwable _ "#unprintable")))

(defn- assertion-of
  "Past a bound, assertions are only counted."
  [kind report now]
  (let [passed? (= :pass kind)
        assertion (cond
                    (if passed? (< 10000 (count (:assertions now))) (<= (:failures @limits) (:failures now 0))) {}
                    passed? {:message (some-> (:message report) short-text)}
                    :else (describe "assertion" kind report now))
        context (when (and (seq assertion) (seq t/*testing-contexts*))
                  (apply str (interpose " " (map short-text (reverse t/*testing-contexts*)))))]
    (assoc assertion :type kind :context context)))

(def whole-suite "(suite)")

(defn- add-late [assertion]
  (let [cause (if *test* (str "after " (:var *test*) " had ended") "outside any test")
        message (str "an assertion failed " cause (some->> (:message assertion) (str ": ")))]
    (swap! late update (:ns *test* whole-suite) (fnil append []) (assoc assertion :message message))))

(defn add
  "Files a report as :pass, :fail or :error."
  [kind report]
  (let [passed? (= :pass kind)
        assertion (assertion-of kind report @state)]
    (when-not passed? (reset! failed? true))
    (locking state
      (let [now @state
            in-time? (if (and *test* (not passed?)) (= *test* (:test now)) (or (:test now) (:ns now)))]
        (cond
          in-time? (swap! state (fn [now]
                                  (assoc now
                                         :assertions (append (:assertions now) assertion)
                                         :failures (+ (:failures now 0) (if passed? 0 1)))))
          (not passed?) (add-late assertion))))))

(defn fail-check
  "Sends a failure that is no test's own. The name is in parentheses."
  [ns-name check-name assertions]
  (channel/emit :test-end {:ns ns-name :var check-name :outcome :failed :assertions assertions}))

(defn send-try
  "Sends the reports of a failed try of the open test, which is about to run again."
  [reports ms]
  (let [now @state
        assertions (mapv #(assertion-of (if (= :error (:type %)) :error :fail) % now) reports)]
    (channel/emit :test-end (assoc (select-keys (:test now) [:ns :var :file :line])
                                   :outcome (if (some (comp #{:error} :type) assertions) :errored :failed)
                                   :assertions assertions :ms ms :retried true))
    (swap! state assoc :started (System/nanoTime))))

(defn add-fixture-fault [thrown]
  (add :error {:actual thrown :verdikt/fixture true}))

(defn note-shrunk
  "Remembers the smallest input and the seed of a failed property, for the failures that are reported next."
  [report]
  (when-some [input (or (:smallest (:shrunk report)) (:clojure.test.check.clojure-test/params report))]
    (swap! state assoc :shrunk {:input input :seed (:seed report) :contexts t/*testing-contexts*})))

(defn- noting-seeds
  "Calls `f`. A defspec whose property throws reports no seed, so it is taken from the result."
  [f]
  (if-some [check (some-> (find-ns 'clojure.test.check.clojure-test) (ns-resolve 'assert-check))]
    (with-redefs-fn {check (comp @check (fn [result] (note-shrunk result) result))} f)
    (f)))

(defn end-test
  "Sends the result of the open test, if there is one."
  []
  (when (:test @state)
    (channel/send-output)
    (reset! channel/printer nil)
    (let [now (locking state
                (let [now @state]
                  (reset! state (assoc (select-keys now [:ns :unstarted]) :assertions []))
                  now))
          kinds (set (map :type (:assertions now)))
          outcome (cond (:error kinds) :errored
                        (:fail kinds) :failed
                        (and (:reason now) (empty? kinds)) :skipped
                        :else :passed)]
      (channel/emit :test-end (assoc (merge (select-keys (:test now) [:ns :var :file :line])
                                            (select-keys now [:assertions :calls :ms]))
                                     :outcome outcome
                                     :reason (when (= :skipped outcome) (:reason now))
                                     :unasserted (empty? kinds))))))

(defn start-test
  "Opens a test, which inherits any assertions of the set-up before it. It is skipped for the
  `reason`, unless `entered` is called."
  [test reason]
  (let [id (select-keys test [:ns :var])]
    (end-test)
    (channel/send-output)
    (channel/emit :test-start id)
    (reset! channel/printer id)
    (swap! state (fn [now]
                   (assoc now :test test :reason reason :started (System/nanoTime)
                          :unstarted (dissoc (:unstarted now) test))))))

(defn entered []
  (swap! state dissoc :reason))

(defn called
  "The open test has called another."
  [v]
  (swap! state update :calls (fnil conj []) (str (:name (meta v)))))

(defn stop-clock []
  (swap! state (fn [now] (assoc now :ms (some-> (:started now) ms-since)))))

(def not-called "a fixture did not call it")

(defn in-namespace
  "Calls `run`, which starts each of the tests unless a fixture or a failure prevents that."
  [ns-name tests stopped? run]
  (let [started (System/nanoTime)
        _ (channel/emit :ns-start {:ns ns-name})
        _ (channel/emit :loading {:ns ns-name :timed true})
        _ (swap! started-namespaces conj ns-name)
        _ (swap! state assoc :ns ns-name :unstarted (zipmap tests tests))
        thrown (try (noting-seeds run) nil (catch Throwable thrown thrown))
        left (when-not (stopped?) (seq (filter (:unstarted @state) tests)))]
    (when (and thrown (not left))
      (add-fixture-fault thrown))
    (run! (fn [test]
            (start-test test not-called)
            (when thrown (add-fixture-fault thrown)))
          left)
    (swap! state dissoc :ns)
    (end-test)
    ;; A namespace in which no test started has nobody to inherit what its fixtures asserted.
    (run! add-late (remove (comp #{:pass} :type) (:assertions @state)))
    (swap! state assoc :assertions [] :failures 0)
    (channel/emit :ns-end {:ns ns-name :ms (ms-since started)})))

(defn await-tasks
  "Besides this thread and the one that sends output, most runs have none to wait for."
  []
  (when (< 2 (Thread/activeCount))
    ((lazily 'verdikt.tasks/wait) @started-namespaces)))

(defn load-failed [ns-name thrown]
  (channel/send-output)
  (channel/emit :suite-error (describe "load-error" ns-name thrown)))

(defn forget-half-loaded
  "A library counts as loaded once its ns form has run, even if the rest of it then fails."
  []
  (dosync (alter @#'clojure.core/*loaded-libs* (partial reduce disj) (remove find-ns (loaded-libs)))))

(defn load-namespace
  "Returns the namespace, or reports why it does not load."
  [lib]
  (channel/emit :loading {:ns (str lib)})
  (swap! loaded-namespaces conj (str lib))
  (try
    (binding [*loading* lib] (require lib))
    (the-ns lib)
    (catch Throwable thrown
      (load-failed (str lib) thrown)
      (forget-half-loaded)
      nil)))

(def ^:private finished? (atom false))

(def tests-over?
  "Only the framework's own hooks are left to run."
  (atom false))

(defn reset
  "Forgets the last run, in a REPL that has many."
  [new-limits]
  (run! (fn [[place value]] (reset! place value))
        [[state {:assertions []}] [late {}] [started-namespaces #{}] [failed? false] [finished? false] [limits new-limits]]))

(defn- save-time
  "The next run chooses the JVM's flags by it."
  [^String file]
  (try (with-open [out (java.io.FileOutputStream. file)]
         (.write out (.getBytes (str (ms-since @tests-began)))))
       (catch java.io.IOException _ nil)))

(defn finish [& [stopped?]]
  (when (compare-and-set! finished? false true)
    (some-> (:time-file (await-run "its end")) save-time)
    (end-test)
    (run! (fn [[ns-name assertions]] (fail-check ns-name "(late)" assertions)) @late)
    (when-some [shared (:usage (await-run "its end"))]
      ((lazily 'verdikt.usage/report) shared @loaded-namespaces))
    (channel/release-output)
    (channel/emit :done {:stopped (boolean stopped?)})))

(defn- on-exit []
  (channel/send-output)
  (when-not @finished?
    (if-some [test (:test @state)]
      (some->> (describe "exit-error" test) (channel/emit :suite-error))
      (some->> (describe "exit-note") (channel/emit :note)))
    (when @tests-over? (finish))))

(defn- adopt [settings]
  (reset! limits (:limits settings))
  (when-not (:plan @early)
    (some->> (:classpath settings) (System/setProperty "java.class.path"))))

(def greeted? (atom false))

(def settings
  "What the runner wants done. Asking for it waits for the runner."
  (delay (let [settings (read-string (channel/receive))]
           (adopt settings)
           (.addShutdownHook (Runtime/getRuntime) (Thread. ^Runnable on-exit))
           (channel/stream-output)
           (reset! greeted? true)
           settings)))

(defn expect
  "Starts on what a run will probably ask. `wait` is told what comes next, and returns when a run has asked."
  [plan wait]
  (adopt plan)
  (reset! early {:plan plan :wait wait}))

(defn expected
  "The settings to load by. A run that takes a spare agrees with its plan on all that the spare has used."
  []
  (or (:plan @early) @settings))

(defn note-usage
  "Starts to note what tests use, if the run wants that. A spare has done so from its start."
  []
  (when (:usage (expected))
    ((lazily 'verdikt.usage/start))))

(defn await-run
  "The settings, for a step that depends on the run. A REPL is given its own, and has none to wait for."
  [step]
  (when-not channel/*ask*
    (some-> (:wait @early) (apply [step]))
    @settings))
