(ns verdikt.cache.compiler
  "Does what Compiler.eval does, and keeps the compiled code as a step for verdikt.cache.replay."
  (:require [verdikt.cache.fingerprint :as fingerprint]
            [verdikt.cache.interpreted :as interpreted :refer [invoke]]
            [verdikt.cache.replay :as replay]
            [verdikt.cache.tracing :as tracing]
            [verdikt.early.hooks :as hooks])
  (:import (clojure.lang Compiler Compiler$C Compiler$ObjExpr Namespace RT)))

(defn- compile-call
  "Returns the name of the class."
  [form]
  (.name ^Compiler$ObjExpr (invoke Compiler "analyze" nil Compiler$C/EXPRESSION (list 'fn* [] form) (str "eval" (RT/nextID)))))

(defn- attempt
  "Not all that can be evaluated can be written to a class. Returns the name of the class, which is ready for use."
  [compile]
  (try (doto ^String (compile) (RT/classForName))
       (catch Throwable thrown (tracing/spoil thrown) nil)))

(defn- compile-form
  "Returns the :kind and :main class of the step, and its :forms or the :expr to interpret."
  [form]
  (let [form (macroexpand form)
        head (when (seq? form) (first form))]
    (cond
      (= 'do head) {:kind :do :forms (vec (rest form)) :main (attempt #(compile-call (list 'quote (vec (rest form)))))}
      (not (and (symbol? head) (.startsWith (name head) "def")))
      (if (coll? form)
        {:kind :call :main (compile-call form)}
        {:kind :call :main (attempt #(compile-call form)) :expr (Compiler/analyze Compiler$C/EVAL form)})
      :else
      (with-bindings* {Compiler/CONSTANTS [] Compiler/CONSTANT_IDS (java.util.IdentityHashMap.) Compiler/KEYWORDS {} Compiler/VARS {}}
        (fn []
          (let [expr (Compiler/analyze Compiler$C/EVAL form)
                class-name (str "verdikt.def" (RT/nextID))]
            (when-not (hooks/unwatched #(interpreted/compiles-alike? expr))
              (tracing/spoil :interpreted))
            {:kind :def :expr expr
             :main (attempt #(let [bytes (interpreted/write-class class-name expr)]
                               (.getName (replay/define @Compiler/LOADER (object-array [class-name bytes])))))}))))))

(def ^:private fact
  "Equal facts are one array, which is then written once."
  (memoize (fn [[subject seen]] (object-array (conj subject seen)))))

(defn- step-of [{:keys [facts interns classes]} {:keys [kind main forms]}]
  (let [needed (remove #(.startsWith ^String (first %) "compile__stub.") classes)
        main? #(= main (first %))
        arrays #(object-array (map object-array %))]
    (replay/step {:id (.nextLong (java.util.concurrent.ThreadLocalRandom/current))
                  :line (long @Compiler/LINE) :column (long @Compiler/COLUMN)
                  :facts (object-array (map #(fact [(key %) (val %)]) facts))
                  :interns (arrays (for [[^Namespace owner sym] interns]
                                     [(.name owner) sym (when (some-> (.findInternedVar owner sym) .isDynamic) 1)]))
                  :classes (arrays (remove main? needed))
                  :kind kind
                  :main (object-array (first (filter main? needed)))
                  :parts (when forms (object-array (count forms)))})))

(defn evaluate
  "Calls `keep` with the form's step, if compiling it can be left out next time. The `trace` may cover its reading."
  [trace form keep]
  (let [{:keys [line column]} (meta form)
        loader (RT/makeClassLoader)]
    (with-bindings* {Compiler/LOADER loader Compiler/LINE (or line @Compiler/LINE) Compiler/COLUMN (or column @Compiler/COLUMN)}
      (fn []
        (let [{:keys [kind main forms expr] :as compiled} (tracing/with-trace trace #(compile-form form))
              _ (tracing/note-symbols trace form)
              why (hooks/unwatched #(tracing/why-unrepeatable trace))
              step (when-not (or why (:clojure.core/eval-file (meta form))) (step-of trace compiled))
              ^objects parts (if step (replay/field step :parts) (object-array (count forms)))]
          (when step
            (.put fingerprint/origins loader (replay/field step :id))
            (keep step))
          (cond
            forms (dotimes [at (count forms)]
                    (evaluate (tracing/new-trace (:covered? trace)) (forms at) #(aset parts at %)))
            (and main (= :call kind)) (replay/call (RT/classForName main))
            step (replay/call-def (RT/classForName main))
            :else (invoke interpreted/expr-class "eval" expr)))))))
