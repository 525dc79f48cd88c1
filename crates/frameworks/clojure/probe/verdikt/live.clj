(ns verdikt.live
  "Runs the probe in a REPL that is the user's. The runner calls it by evaluating code, and polls for its
  messages. The tests get a thread of their own, which can be interrupted without harm to any session."
  (:require [clojure.edn :as edn]
            [clojure.test :as t]
            [verdikt.channel :as channel]
            [verdikt.probe :as probe]
            [verdikt.record :as record])
  (:import (clojure.lang Compiler DynamicClassLoader MultiFn RT Var)
           (java.io ByteArrayOutputStream File StringReader)
           (java.util.concurrent ConcurrentHashMap LinkedBlockingQueue Semaphore TimeUnit)))

(def ^:private poll-ms 50)

(def ^:private abandoned-ms
  "A runner that has not polled for this long was killed."
  30000)

(def ^:private known
  "By namespace: the :digest of its file, and the metadata that its :vars had then."
  (atom {}))

(def ^:private ^ConcurrentHashMap defined-at
  "When each known var last got a value. A file that was saved after that has not been loaded."
  (ConcurrentHashMap.))

(def ^:private runs (atom {}))

(def ^:private turn
  "The probe can record only one run at a time."
  (Semaphore. 1))

(defn- vars-of [ns-name]
  (into {} (map (juxt identity meta)) (some-> (find-ns (symbol ns-name)) ns-interns vals)))

(defn- untouched?
  "Defining a var again gives it new metadata."
  [[v metadata]]
  (identical? metadata (meta v)))

(defn- reloaded? [ns-name]
  (let [vars (:vars (@known ns-name))]
    (and (some? (seq vars)) (not-any? untouched? vars))))

(defn- reloaded-at [ns-name]
  (when (reloaded? ns-name)
    (some->> (keys (:vars (@known ns-name))) (keep (partial get defined-at)) seq (apply min))))

(defn- survey [{:keys [names]}]
  (channel/json (into {} (for [ns-name names
                               :when (and (find-ns (symbol ns-name)) (contains? (loaded-libs) (symbol ns-name)))]
                           [ns-name {:digest (:digest (@known ns-name)) :reloaded (reloaded-at ns-name)}]))))

(defn- remember [{:keys [ns digest]}]
  (let [vars (vars-of ns)]
    (run! #(add-watch % ::defined (fn [_ v _ _] (.put defined-at v (System/currentTimeMillis)))) (keys vars))
    (swap! known assoc ns {:digest digest :vars vars})))

(defn- carry-over
  "Gives a multimethod that `lib` has defined anew what other namespaces had added to it."
  [lib ^MultiFn old ^MultiFn new]
  (doseq [[value method] (methods old)
          :when (not (or (contains? (methods new) value) (.startsWith (.getName (class method)) (str (munge lib) "$"))))]
    (.addMethod new value method))
  (doseq [[better others] (prefers old) other others]
    (.preferMethod new better other)))

(defn- with-new-multimethods
  "`defmulti` does nothing while its var has one, so an edited dispatch function would not count."
  [lib vars load-lib]
  (let [multimethod? #(instance? MultiFn (.getRawRoot ^Var %))
        before (into {} (comp (filter multimethod?) (map (juxt identity deref))) vars)]
    (run! #(.unbindRoot ^Var %) (keys before))
    (try (load-lib)
         (finally
           (doseq [[^Var v old] before]
             (cond (not (.hasRoot v)) (.bindRoot v old)
                   (multimethod? v) (carry-over lib old @v)))))))

(defn- reload
  "Tests and fixtures that have left the file leave the namespace too, and its other vars lose their values, as
  their users still hold them. A file that fails stays due."
  [{:keys [ns ^String path] :as file}]
  (let [lib (symbol ns)
        test? (fn [[_ metadata]] (or (:test metadata) (= 'test-ns-hook (:name metadata))))
        tests (filterv test? (vars-of ns))
        own (filterv #(some->> (:file (val %)) (.endsWith path)) (vars-of ns))]
    (swap! known assoc ns {:digest ""})
    (some-> (find-ns lib) (alter-meta! dissoc ::t/once-fixtures ::t/each-fixtures))
    (with-new-multimethods lib (map key own) #(require lib :reload))
    (run! #(.unbindRoot ^Var (key %)) (filter untouched? own))
    (run! #(ns-unmap lib (:name (second %))) (filter untouched? tests))
    (remember file)))

(defn- load-due
  "Returns the names of the selected namespaces that are fit to run."
  [{:keys [files steps]} cancelled?]
  (let [loads (into {} (map (fn [file] [(:ns file) (delay (reload file))])) (filter :due files))
        loads? (fn [{:keys [ns due]}]
                 (channel/emit :loading {:ns ns})
                 (try (run! (comp deref loads) due)
                      true
                      (catch Throwable thrown
                        (record/forget-half-loaded)
                        (record/load-failed ns thrown)
                        false)))
        fit (into [] (comp (take-while (fn [_] (not (cancelled?)))) (filter loads?) (map :ns)) steps)
        current? (fn [{:keys [ns digest]}] (and (= digest (:digest (@known ns))) (not (reloaded? ns))))]
    (run! remember (remove (some-fn :due current?) files))
    fit))

(defn- with-folders
  "A class loader that also has the tests' folders, as a REPL is often started without them."
  [folders]
  (let [loader (DynamicClassLoader. (RT/baseLoader))]
    (run! #(.addURL loader (.toURL (.toURI (File. ^String %)))) folders)
    loader))

(defn- run-tests [settings cancelled?]
  (let [loader (with-folders (:folders settings))]
    (.setContextClassLoader (Thread/currentThread) loader)
    (with-bindings {Compiler/LOADER loader
                    #'*ns* (create-ns (symbol "user"))
                    #'*in* (clojure.lang.LineNumberingPushbackReader. (StringReader. ""))
                    #'t/*test-out* *out*}
      (try (probe/run (assoc settings :namespaces (load-due (:loading settings) cancelled?) :cancelled? cancelled?))
           (catch Throwable thrown (when-not (cancelled?) (record/load-failed nil thrown))))
      (when-not (cancelled?) (record/finish)))))

(defn- in-thread ^Thread [f]
  (doto (Thread. ^Runnable (bound-fn* f) "verdikt-tests") (.setDaemon true) (.start)))

(defn- end-thread
  "A loop that never waits can be ended only by force, which Java 20 has taken away."
  [^Thread thread]
  (.interrupt thread)
  (.join thread 1000)
  (when (.isAlive thread)
    (try (.stop thread) (catch Exception _unsupported nil))
    (.join thread 1000)))

(defn- supervise [settings {:keys [polled ^LinkedBlockingQueue states]}]
  (let [reporter (.getRawRoot #'t/report)
        cancelled? (fn [] (< abandoned-ms (- (System/currentTimeMillis) @polled)))]
    (try
      (record/reset (:limits settings))
      (let [thread (channel/with-output (fn [] (in-thread #(run-tests settings cancelled?))))]
        (while (and (.isAlive ^Thread thread) (not (cancelled?)))
          (.join ^Thread thread 25)
          (channel/send-output))
        (end-thread thread))
      (finally
        (when (probe/reporting?) (alter-var-root #'t/report (constantly reporter)))
        (when (cancelled?) (swap! runs dissoc (:id settings)))
        (.release ^Semaphore turn)
        (.put states "done")))))

(defn- poll [{:keys [id reply]}]
  (if-some [{:keys [polled ^ByteArrayOutputStream events ^LinkedBlockingQueue states ^LinkedBlockingQueue replies]} (@runs id)]
    (do (reset! polled (System/currentTimeMillis))
        (some->> reply (.put replies))
        (let [state (or (.poll states poll-ms TimeUnit/MILLISECONDS) "ready")]
          (when (= "done" state) (swap! runs dissoc id))
          (locking events
            (let [text (.toString events "UTF-8")]
              (.reset events)
              (str state "\n" text)))))
    "lost"))

(defn- start [settings]
  (if (.tryAcquire ^Semaphore turn)
    (let [[states replies] [(LinkedBlockingQueue.) (LinkedBlockingQueue.)]
          run {:polled (atom (System/currentTimeMillis)) :events (ByteArrayOutputStream.) :states states :replies replies}]
      (swap! runs assoc (:id settings) run)
      (binding [channel/*sink* (:events run)
                channel/*ask* (fn [] (.put states "asking") (.take replies))]
        (in-thread #(supervise settings run)))
      (poll settings))
    "busy"))

(defn- stop [{:keys [id]}]
  (some-> (@runs id) :polled (reset! 0))
  (swap! runs dissoc id)
  "")

(defn call [function data]
  (({"survey" survey "start" start "poll" poll "stop" stop} function) (edn/read-string data)))
