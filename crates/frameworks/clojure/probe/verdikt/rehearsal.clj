(ns verdikt.rehearsal
  "Compiles and runs a sample namespace, so that the JVM has done all of it before."
  (:require [clojure.java.io :as io]
            [verdikt.channel :as channel]
            [verdikt.probe :as probe]
            [verdikt.record :as record]))

(def ^:private sample (delay (slurp (io/resource "verdikt/sample.clj"))))

(def ^:private library-samples
  "Macros that do much work, to expand if their library is loaded."
  '{clojure.core.async (clojure.core.async/go-loop [n 0]
                         (when-some [x (clojure.core.async/<! (clojure.core.async/chan 1))]
                           (clojure.core.async/>! (clojure.core.async/chan) (str x))
                           (recur (inc n))))})

(def ^:private no-bindings
  (let [task (java.util.concurrent.FutureTask. #(clojure.lang.Var/getThreadBindingFrame))]
    (doto (Thread. task) .start .join)
    (.get task)))

(defn- with-sample [f]
  (binding [*ns* *ns*]
    (try
      (clojure.lang.Compiler/load (java.io.StringReader. @sample) "verdikt/sample.clj" "sample.clj")
      (f (the-ns 'verdikt.sample))
      (finally
        (remove-ns 'verdikt.sample)
        (dosync (alter @#'clojure.core/*loaded-libs* disj 'verdikt.sample))))))

(defn rehearse
  "Only for a JVM that has loaded nothing of the project, whose reporters would see it. It runs the sample's tests,
  and then the one that passes again and again."
  [repeats]
  (swap! record/limits #(or % {:text 1000 :failures 10 :causes 10}))
  (binding [channel/*sink* (java.io.ByteArrayOutputStream.)]
    (with-sample (fn [namespace]
                   (probe/with-reporter
                     #(doseq [select (cons identity (repeat repeats pop))]
                        (probe/run-namespace namespace (select (probe/tests-in namespace)) (constantly false)))))))
  (reset! record/failed? false))

(defn- repeat-until [stop? steps]
  (doseq [step steps :while (not (stop?))]
    (step)))

(defn warm-probe
  "The JVM compiles a method when it has been called some 250 times."
  [stop?]
  (repeat-until stop? (repeat 2 #(rehearse 150))))

(defn warm-compiler
  "May be called in the middle of a load, so it leaves that one's bindings aside. It ends with a collection
  of garbage, so that the run needs none for a while."
  [stop?]
  (let [frame (clojure.lang.Var/getThreadBindingFrame)
        expand (fn [namespace]
                 (doseq [[lib form] library-samples :when (contains? (loaded-libs) lib)]
                   (binding [*ns* namespace] (eval (list 'fn [] form)))))]
    (clojure.lang.Var/resetThreadBindingFrame no-bindings)
    (try (repeat-until stop? (conj (vec (repeat 8 #(with-sample expand))) #(System/gc)))
         (catch Throwable _not-to-be-had-here nil)
         (finally (clojure.lang.Var/resetThreadBindingFrame frame)))))
