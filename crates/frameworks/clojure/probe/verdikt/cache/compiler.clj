(ns verdikt.cache.compiler
  "Does what Compiler.eval does, and keeps the compiled code as a step for verdikt.cache.replay."
  (:require [verdikt.cache.fingerprint :as fingerprint]
            [verdikt.cache.replay :as replay]
            [verdikt.cache.tracing :as tracing]
            [verdikt.early.hooks :as hooks])
  (:import (clojure.asm Opcodes Type)
           (clojure.asm.commons GeneratorAdapter Method)
           (clojure.lang AFn Compiler Compiler$C Compiler$ObjExpr Namespace RT Var)
           (java.lang.reflect Field InvocationTargetException)))

(def ^:private find-method
  (memoize (fn [^Class owner method arity]
             (some (fn [^java.lang.reflect.Method one]
                     (when (and (= method (.getName one)) (= arity (.getParameterCount one))) (doto one (.setAccessible true))))
                   (.getDeclaredMethods owner)))))

(defn- invoke
  "Calls a method of the compiler that is not public."
  [owner method target & arguments]
  (try (.invoke ^java.lang.reflect.Method (find-method owner method (count arguments)) target (object-array arguments))
       (catch InvocationTargetException thrown (throw (.getCause thrown)))))

(defn- field ^Field [owner field-name]
  (doto (.getDeclaredField (class owner) field-name) (.setAccessible true)))

(def ^:private expr-class (Class/forName "clojure.lang.Compiler$Expr"))

(defn- compile-call
  "Returns the name of the class."
  [form]
  (.name ^Compiler$ObjExpr (invoke Compiler "analyze" nil Compiler$C/EXPRESSION (list 'fn* [] form) (str "eval" (RT/nextID)))))

(defn- write-def
  "The compiler interprets a def. This is a class that does the same, in the same order."
  [class-name expr]
  (let [internal (.replace ^String class-name "." "/")
        part #(.get (field expr %) expr)
        owner (Compiler$ObjExpr. nil)
        writer (doto (Compiler/classWriter)
                 (.visit Opcodes/V1_8 Opcodes/ACC_PUBLIC internal nil "clojure/lang/AFn" nil))
        method (fn [access signature body]
                 (doto (GeneratorAdapter. (int access) (Method/getMethod ^String signature) nil nil writer)
                   .visitCode body .returnValue .endMethod))
        set-on-var (fn [^GeneratorAdapter code value type signature]
                     (.dup code)
                     (invoke expr-class "emit" value Compiler$C/EXPRESSION owner code)
                     (.checkCast code (Type/getType ^Class type))
                     (.invokeVirtual code (Type/getType Var) (Method/getMethod ^String signature)))]
    (doseq [[field-name value] {"objtype" (Type/getObjectType internal) "internalName" internal "keywords" @Compiler/KEYWORDS
                                "vars" @Compiler/VARS "constants" @Compiler/CONSTANTS}]
      (.set (field owner field-name) owner value))
    (method Opcodes/ACC_PUBLIC "void <init>()"
            #(doto ^GeneratorAdapter % .loadThis (.invokeConstructor (Type/getType AFn) (Method/getMethod "void <init>()"))))
    (method Opcodes/ACC_PUBLIC "Object invoke()"
            (fn [^GeneratorAdapter code]
              (.emitVar owner code (part "var"))
              (when (part "initProvided") (set-on-var code (part "init") Object "void bindRoot(Object)"))
              (when (part "meta") (set-on-var code (part "meta") clojure.lang.IPersistentMap "void setMeta(clojure.lang.IPersistentMap)"))
              (.push code (boolean (part "isDynamic")))
              (.invokeVirtual code (Type/getType Var) (Method/getMethod "clojure.lang.Var setDynamic(boolean)"))))
    (method Opcodes/ACC_STATIC "void <clinit>()" #(invoke Compiler$ObjExpr "emitConstants" owner %))
    (doseq [id (.get (field owner "usedConstants") owner)
            :let [about #(invoke Compiler$ObjExpr % owner (int id))]]
      (.visitField writer (+ Opcodes/ACC_STATIC Opcodes/ACC_FINAL) (about "constantName") (str (about "constantType")) nil nil))
    (.toByteArray writer)))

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
      (= 'def head)
      (with-bindings* {Compiler/CONSTANTS [] Compiler/CONSTANT_IDS (java.util.IdentityHashMap.) Compiler/KEYWORDS {} Compiler/VARS {}}
        (fn []
          (let [expr (Compiler/analyze Compiler$C/EVAL form)
                class-name (str "verdikt.def" (RT/nextID))]
            {:kind :def :expr expr
             :main (attempt #(.getName (replay/define @Compiler/LOADER (object-array [class-name (write-def class-name expr)]))))})))
      :else (do (tracing/spoil :interpreted) {:expr (Compiler/analyze Compiler$C/EVAL form)}))))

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
            :else (invoke expr-class "eval" expr)))))))
