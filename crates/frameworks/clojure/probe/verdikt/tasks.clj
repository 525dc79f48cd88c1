(ns verdikt.tasks
  "Waits for the futures, threads and go blocks that tests have left running, as they may still assert."
  (:require [verdikt.channel :as channel]))

(def ^:private most-seconds 2)

(defn- other-threads
  "Each with its frames. They are taken all at once, as every look at a stack stops the JVM."
  []
  (let [threads (make-array Thread (* 2 (Thread/activeCount)))
        ours? #(or (nil? %) (= % (Thread/currentThread)) (= "verdikt-output" (.getName ^Thread %)))]
    (Thread/enumerate threads)
    (select-keys (Thread/getAllStackTraces) (remove ours? threads))))

(defn- working?
  "Whether the thread computes, or is in the code of a test and will go on by itself. An idle pool
  or a listening server is neither. In a REPL, a thread outside the tests' code is the user's."
  [prefixes [^Thread thread frames]]
  (let [state (.getState thread)
        in-tests? (fn [^StackTraceElement frame] (some #(.startsWith (.getClassName frame) ^String %) prefixes))
        native? (some-> ^StackTraceElement (first frames) .isNativeMethod)]
    (cond
      (and channel/*ask* (not-any? in-tests? frames)) false
      (= state Thread$State/TIMED_WAITING) (some in-tests? frames)
      (= state Thread$State/RUNNABLE) (or (not native?) (some in-tests? frames))
      :else (= state Thread$State/BLOCKED))))

(defn- field [^Object object field-name]
  (.get (.getField (class object) field-name) object))

(defn- sleeping-go-block?
  "A go block that waits for a timeout of core.async has no thread. Only the library's internals show it."
  []
  (when-some [queue (some-> (find-ns 'clojure.core.async.impl.timers) (ns-resolve 'timeouts-queue))]
    (try
      (let [active? (resolve 'clojure.core.async.impl.protocols/active?)]
        (some (fn [^java.util.concurrent.Delayed entry]
                (and (< (.getDelay entry java.util.concurrent.TimeUnit/SECONDS) most-seconds)
                     (some active? (.toArray ^java.util.List (field (field entry "channel") "takes")))))
              @queue))
      (catch Exception _other-internals nil))))

(defn- reporting?
  "The first failure takes long to report, as the code that describes it must be loaded."
  [[_thread frames]]
  (some #(= "verdikt.record$describe" (.getClassName ^StackTraceElement %)) frames))

(defn wait
  "It takes two idle moments in a row, as a task may be on its way to a thread."
  [ns-names]
  (let [prefixes (map #(str (namespace-munge %) "$") ns-names)
        busy? #(or (and (not channel/*ask*) (sleeping-go-block?)) (some (partial working? prefixes) (other-threads)))
        started (System/nanoTime)
        within? (fn [seconds] (< (- (System/nanoTime) started) (* seconds 1e9)))]
    (loop [was-idle? false]
      (let [idle? (not (busy?))]
        (cond
          (and idle? was-idle?) nil
          (or idle? (within? most-seconds) (and (within? 30) (some reporting? (other-threads))))
          (do (Thread/sleep 2) (recur idle?))
          :else (channel/emit :note {:text (str "a task that the tests started was still running " most-seconds
                                                " s after them" (when-not channel/*ask* ", and was ended"))}))))))
