(ns verdikt.cache.replay
  "Evaluates a top-level form from the classes that an earlier JVM compiled it to.

  A step is what `eval` does with one form. A `do` has a step for each of its forms, as each is compiled only
  when those before it have run. Steps are arrays, which are the quickest to read."
  (:require [verdikt.cache.codec :as codec]
            [verdikt.cache.facts :as facts]
            [verdikt.cache.fingerprint :as fingerprint])
  (:import (clojure.lang Compiler Compiler$CompilerException DynamicClassLoader IFn Namespace RT Var)
           (java.io File)
           (java.nio ByteBuffer)
           (java.util HashMap HashSet)))

(def ^:private step-fields
  [:id :line :column :facts
   ;; The vars that compiling made, the classes that it defined, and the vars in which `proxy` keeps its classes.
   :interns :classes :proxies
   ;; :call and :def instantiate the :main class. For a :do, that gives the forms of its :parts.
   :kind :main :parts
   ;; Set if its classes name no other class that Clojure has defined. See `shared-loader`.
   :self-contained
   ;; The :main class and the others for any line, if there are such. See verdikt.cache.moving.
   :patterns])

(defn step [fields]
  (object-array (map fields step-fields)))

(defmacro field [step k]
  `(aget ~(with-meta step {:tag 'objects}) ~(.indexOf ^java.util.List step-fields k)))

(defn file-for ^File [folder resource]
  (File. ^String folder (str (Long/toHexString (fingerprint/of-text resource)) ".forms")))

(defn- moved
  "The step of a form whose text has moved from one line to another."
  [^objects original from to]
  (when-some [patterns (field original :patterns)]
    (let [fill (fn [[class-name pattern offsets]]
                 (let [code (ByteBuffer/wrap (aclone ^bytes pattern))]
                   (run! #(.putShort code (int %) (short (+ (long to) (.getShort code (int %))))) offsets)
                   (object-array [class-name (.array code)])))]
      (step (assoc (zipmap step-fields original)
                   ;; A macro may give the lines of its own text to the code that it writes.
                   :id (fingerprint/mix (field original :id) to)
                   :line (+ (field original :line) (- to from))
                   :main (fill (first patterns)) :classes (object-array (map fill (rest patterns))))))))

(def ^:private last-movable-line
  "A line number has two bytes."
  20000)

(defn entries
  "Returns a function that finds the cached form at a line, a column and an offset of a file's text. That is an array of
  the line, the column, its text and its steps. The cache may gain forms while a spare waits, so a miss looks again."
  [folder resource]
  (let [file (file-for folder resource)
        by-line (HashMap.)
        read-at (volatile! nil)]
    (fn [line column ^String text at]
      (let [here? (fn [^objects entry] (and (= column (aget entry 1)) (.startsWith text (aget entry 2) (int at))))
            entry (.get by-line line)]
        (cond
          (and entry (here? entry)) entry
          (not= @read-at (vreset! read-at (.lastModified file)))
          (do (run! (fn [^objects entry] (.put by-line (aget entry 0) entry)) (codec/read-file file))
              (recur line column text at))
          (< line last-movable-line)
          (when-some [[from _ source steps] (some #(when (here? %) %) (.values by-line))]
            (object-array [line column source (some-> (seq (keep #(moved % from line) steps)) object-array)])))))))

(defn holds? [step]
  (and step (facts/hold? (field step :facts))))

(defn define ^Class [^DynamicClassLoader loader ^objects compiled]
  (.defineClass loader (aget compiled 0) (aget compiled 1) nil))

(def ^:private ^ThreadLocal shared (ThreadLocal.))

(defn- shared-loader
  "A sibling of the form's own loader, which has none of its classes yet. The JVM looks up and checks all that a class uses
  once for each loader, so sharing one is much quicker. Only for a class that is defined again does it matter who asks."
  [^ClassLoader own step]
  (let [[^ClassLoader loader ^HashSet names] (.get shared)
        new? (fn [^objects compiled] (.add names (aget compiled 0)))]
    (if (and loader (identical? (.getParent loader) (.getParent own))
             (new? (field step :main)) (every? new? (field step :classes)))
      loader
      (do (.set shared [(DynamicClassLoader. (.getParent own)) (HashSet.)])
          (recur own step)))))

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
  (Var/pushThreadBindings {Compiler/LOADER (facts/parent-loader)
                           Compiler/LINE (Integer/valueOf (int (field step :line)))
                           Compiler/COLUMN (Integer/valueOf (int (field step :column)))})
  (try
    ;; A loader that is made in any other way inspects the whole stack, which is deep here.
    (let [loader (.set Compiler/LOADER (RT/makeClassLoader))
          home (if (field step :self-contained) (shared-loader loader step) loader)
          define (fn [compiled] (let [c (define home compiled)] (.put fingerprint/origins c (field step :id)) c))
          ^objects parts (field step :parts)]
      (.put fingerprint/origins loader (field step :id))
      (run! (fn [^objects made]
              (cond-> (.intern (Namespace/find (aget made 0)) (aget made 1)) (aget made 2) .setDynamic))
            (field step :interns))
      (run! define (field step :classes))
      (run! (fn [[owner sym class-name]] (intern owner sym (RT/classForNameNonLoading class-name)))
            (field step :proxies))
      (case (field step :kind)
        :call (call (define (field step :main)))
        :def (call-def (define (field step :main)))
        :do (let [forms (delay (call (define (field step :main))))]
              (dotimes [at (alength parts)]
                (if (holds? (aget parts at))
                  (run (aget parts at) compile)
                  (compile (nth @forms at) #(aset parts at %)))))))
    (finally (Var/popThreadBindings))))
