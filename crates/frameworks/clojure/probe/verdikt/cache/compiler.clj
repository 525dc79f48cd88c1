(ns verdikt.cache.compiler
  "Does what Compiler.eval does, and keeps the compiled code as a step for verdikt.cache.replay."
  (:require [verdikt.cache.fingerprint :as fingerprint]
            [verdikt.cache.interpreted :as interpreted :refer [invoke]]
            [verdikt.cache.moving :as moving]
            [verdikt.cache.replay :as replay]
            [verdikt.cache.tracing :as tracing]
            [verdikt.early.hooks :as hooks])
  (:import (clojure.asm ClassReader)
           (clojure.lang Compiler Compiler$C Compiler$ObjExpr DynamicClassLoader Namespace RT Var)))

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
          (let [expr (doto (Compiler/analyze Compiler$C/EVAL form) (as-> found (hooks/unwatched #(interpreted/keep-seqs! found))))
                class-name (str "verdikt.def" (RT/nextID))]
            (when-not (hooks/unwatched #(interpreted/compiles-alike? expr))
              (tracing/spoil :interpreted))
            {:kind :def :expr expr
             :main (attempt #(let [bytes (interpreted/write-class class-name expr)]
                               (.getName (replay/define @Compiler/LOADER (object-array [class-name bytes])))))}))))))

(def ^:private fact
  "Equal facts are one array, which is then written once."
  (memoize (fn [[subject seen]] (object-array (conj subject seen)))))

(defn- classes-of
  "The main one comes first."
  [{:keys [classes]} {:keys [main]}]
  (sort-by #(not= main (first %)) (remove #(.startsWith ^String (first %) "compile__stub.") classes)))

(defn- names-in
  "The classes and strings among the constants of a class."
  [[_ ^bytes bytes]]
  (let [reader (ClassReader. bytes)
        buffer (char-array (.getMaxStringLength reader))]
    (for [at (map #(.getItem reader %) (range 1 (.getItemCount reader)))
          :when (and (pos? at) (#{7 8} (.readByte reader (dec at))))]
      (-> (.readUTF8 reader at buffer) (.replaceAll "^\\[+L|;$" "") (.replace \/ \.)))))

(defn- has-name?
  "Whether other forms can use the class, as that of a record or a proxy."
  [[class-name]]
  (or (tracing/proxy-name? class-name) (not (re-find #"^verdikt\.def|\$" class-name))))

(defn- self-contained? [classes]
  (and (not-any? has-name? classes)
       (not-any? #(invoke DynamicClassLoader "findInMemoryClass" nil %)
                 (remove (set (map first classes)) (mapcat names-in classes)))))

(defn- with-place [form f]
  (let [{:keys [line column]} (meta form)]
    (with-bindings* {Compiler/LOADER (RT/makeClassLoader)
                     Compiler/LINE (or line @Compiler/LINE) Compiler/COLUMN (or column @Compiler/COLUMN)}
      f)))

(def ^:dynamic *far-down*
  "The classes that are defined meanwhile will not be used as they are."
  false)

(defn- patterns
  "Compiles the form again, on another line. `read` gives it and its text."
  [{:keys [covered? read]} classes]
  (let [trace (tracing/new-trace covered?)
        line (Integer/valueOf (int moving/far-line))]
    (try
      (let [[compiled text] (with-bindings* {#'*far-down* true Compiler/LINE_BEFORE line Compiler/LINE_AFTER line}
                              #(let [[form text] (read line)]
                                 [(with-place form (fn [] (tracing/with-trace trace (fn [] (compile-form form))))) text]))]
        (when (and (:main compiled) (not @(:spoiled trace)))
          (hooks/unwatched #(moving/patterns classes (classes-of trace compiled) @Compiler/LINE_BEFORE (count (re-seq #"\n" text))))))
      (catch Exception _ nil))))

(defn- step-of [{:keys [facts interns proxies read] :as trace} {:keys [kind forms] :as compiled}]
  (let [classes (classes-of trace compiled)
        arrays #(object-array (map object-array %))]
    (replay/step {:id (.nextLong (java.util.concurrent.ThreadLocalRandom/current))
                  :line (long @Compiler/LINE) :column (long @Compiler/COLUMN)
                  :facts (object-array (map #(fact [(key %) (val %)]) facts))
                  :interns (arrays (for [[^Namespace owner sym] interns]
                                     [(.name owner) sym (when (some-> (.findInternedVar owner sym) .isDynamic) 1)]))
                  :proxies (arrays (for [[^Var v ^Class c] proxies] [(.name (.ns v)) (.sym v) (.getName c)]))
                  :classes (arrays (rest classes))
                  :kind kind
                  :main (object-array (first classes))
                  :parts (when forms (object-array (count forms)))
                  :self-contained (when (hooks/unwatched #(self-contained? classes)) 1)
                  :patterns (when (and read (not forms) (not-any? has-name? classes)) (patterns trace classes))})))

(defn evaluate
  "Calls `keep` with the form's step, if compiling it can be left out next time. The `trace` may cover its reading,
  and have the function to :read it again."
  [trace form keep]
  (with-place form
    (fn []
      (let [{:keys [kind main forms expr] :as compiled} (tracing/with-trace trace #(compile-form form))
            _ (tracing/note-symbols trace form)
            why (hooks/unwatched #(tracing/why-unrepeatable trace))
            step (when-not (or why (:clojure.core/eval-file (meta form))) (step-of trace compiled))
            ^objects parts (if step (replay/field step :parts) (object-array (count forms)))]
        (when step
          (.put fingerprint/origins @Compiler/LOADER (replay/field step :id))
          (keep step))
        (cond
          forms (dotimes [at (count forms)]
                  (evaluate (tracing/new-trace (:covered? trace)) (forms at) #(aset parts at %)))
          (and main (= :call kind)) (replay/call (RT/classForName main))
          step (replay/call-def (RT/classForName main))
          :else (invoke interpreted/expr-class "eval" expr))))))
