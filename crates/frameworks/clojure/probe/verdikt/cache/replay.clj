(ns verdikt.cache.replay
  "Evaluates a top-level form from the classes that an earlier JVM compiled it to.

  A step is what `eval` does with one form. A `do` has a step for each of its forms, as each is compiled only
  when those before it have run. Steps are arrays, which are the quickest to read."
  (:require [verdikt.cache.codec :as codec]
            [verdikt.cache.facts :as facts]
            [verdikt.cache.fingerprint :as fingerprint])
  (:import (clojure.lang Compiler Compiler$CompilerException DynamicClassLoader IFn Namespace Var)
           (java.io File)
           (java.util HashMap)))

(def ^:private step-fields
  [:id :line :column :facts
   ;; The vars that compiling made, and the classes that it defined.
   :interns :classes
   ;; :call and :def instantiate the :main class. For a :do, that gives the forms of its :parts.
   :kind :main :parts])

(defn step [fields]
  (object-array (map fields step-fields)))

(defmacro field [step k]
  `(aget ~(with-meta step {:tag 'objects}) ~(.indexOf ^java.util.List step-fields k)))

(defn file-for ^File [folder resource]
  (File. ^String folder (str (Long/toHexString (fingerprint/of-text resource)) ".forms")))

(defn entries
  "Returns a function that finds the cached form at a line, a column and an offset of a file's text. That is an array of
  the line, the column, its text and its steps. The cache may gain forms while a spare waits, so a miss looks again."
  [folder resource]
  (let [file (file-for folder resource)
        by-line (HashMap.)
        read-at (volatile! nil)]
    (fn [line column ^String text at]
      (let [^objects entry (.get by-line line)]
        (cond
          (and entry (= column (aget entry 1)) (.startsWith text (aget entry 2) (int at))) entry
          (not= @read-at (vreset! read-at (.lastModified file)))
          (do (run! (fn [^objects entry] (.put by-line (aget entry 0) entry)) (codec/read-file file))
              (recur line column text at)))))))

(defn holds? [step]
  (and step (facts/hold? (field step :facts))))

(defn define ^Class [^DynamicClassLoader loader ^objects compiled]
  (.defineClass loader (aget compiled 0) (aget compiled 1) nil))

(defn call [^Class c]
  (.invoke ^IFn (.newInstance c)))

(defn call-def
  "The compiler wraps what a def throws."
  [c]
  (try (call c)
       (catch Compiler$CompilerException thrown (throw thrown))
       (catch Throwable thrown
         (throw (Compiler$CompilerException. @Compiler/SOURCE (int @Compiler/LINE) (int @Compiler/COLUMN) 'def
                                             :execution thrown)))))

(defn run
  "Takes a step whose facts hold. `compile` is given each form of a `do` whose own facts do not, and a function
  to call with a new step for it."
  [step compile]
  (let [loader (facts/new-loader)
        ^objects parts (field step :parts)]
    (.put fingerprint/origins loader (field step :id))
    (Var/pushThreadBindings {Compiler/LOADER loader
                             Compiler/LINE (Integer/valueOf (int (field step :line)))
                             Compiler/COLUMN (Integer/valueOf (int (field step :column)))})
    (try
      (run! (fn [^objects made]
              (cond-> (.intern (Namespace/find (aget made 0)) (aget made 1)) (aget made 2) .setDynamic))
            (field step :interns))
      (run! #(define loader %) (field step :classes))
      (case (field step :kind)
        :call (call (define loader (field step :main)))
        :def (call-def (define loader (field step :main)))
        :do (let [forms (delay (call (define loader (field step :main))))]
              (dotimes [at (alength parts)]
                (if (holds? (aget parts at))
                  (run (aget parts at) compile)
                  (compile (nth @forms at) #(aset parts at %))))))
      (finally (Var/popThreadBindings)))))
