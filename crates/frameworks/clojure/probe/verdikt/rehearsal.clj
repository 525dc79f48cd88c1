(ns verdikt.rehearsal
  "Compiles and runs a sample namespace, so that the JVM has done all of it before."
  (:require [clojure.java.io :as io]
            [verdikt.channel :as channel]
            [verdikt.probe :as probe]
            [verdikt.record :as record]))

(def ^:private most-rounds 10)

(def ^:private sample (delay (slurp (io/resource "verdikt/sample.clj"))))

(def ^:private library-samples
  "Macros that do much work, to expand if their library is loaded."
  '{clojure.core.async (clojure.core.async/go-loop [n 0]
                         (when-some [x (clojure.core.async/<! (clojure.core.async/chan 1))]
                           (clojure.core.async/>! (clojure.core.async/chan) (str x))
                           (recur (inc n))))})

(defn rehearse []
  (reset! record/limits {:text 1000 :failures 10 :causes 10})
  (binding [channel/*sink* (java.io.ByteArrayOutputStream.)
            *ns* *ns*]
    (clojure.lang.Compiler/load (java.io.StringReader. @sample) "verdikt/sample.clj" "sample.clj")
    (let [namespace (the-ns 'verdikt.sample)]
      (doseq [[lib form] library-samples :when (find-ns lib)]
        (binding [*ns* namespace] (eval (list 'fn [] form))))
      (probe/with-reporter #(probe/run-namespace namespace (probe/tests-in namespace) (constantly false)))))
  (remove-ns 'verdikt.sample)
  (dosync (alter @#'clojure.core/*loaded-libs* disj 'verdikt.sample))
  (reset! record/failed? false))

(defn rehearse-while-idle
  "Ends with a collection of garbage, so that the run needs none for a while."
  []
  (doseq [step (conj (vec (repeat most-rounds rehearse)) #(System/gc))
          :while (not (.ready ^java.io.BufferedReader @channel/replies))]
    (step)))
