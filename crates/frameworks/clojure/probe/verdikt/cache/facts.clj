(ns verdikt.cache.facts
  "What compiling a form depended on. A fact is an array of a kind, two subjects, and what was observed."
  (:require [verdikt.cache.codec :as codec]
            [verdikt.cache.fingerprint :as fingerprint])
  (:import (clojure.lang DynamicClassLoader Namespace RT Symbol Var)
           (java.io File FileInputStream)
           (java.util Collections IdentityHashMap Map)))

(def ^:private ^Map extracts (Collections/synchronizedMap (IdentityHashMap.)))

(defn- extract
  "The part of a map that counts. It is made once, so that its fingerprint is too."
  [whole part-of]
  (or (.get extracts whole) (doto (part-of whole) (->> (.put extracts whole)))))

(defn- hints
  "The arities of a function and their type hints, without the names of its parameters."
  [arglists]
  (let [text (StringBuilder.)
        add (fn [_ x] (.append (.append text " ") (if (= '& x) "&" (str (:tag (meta x))))))]
    (when (sequential? arglists)
      (reduce (fn [_ parameters] (.append text ";") (when (sequential? parameters) (reduce add (add nil parameters) parameters)))
              nil arglists)
      (.toString text))))

(defn- signature
  "All that the compiler takes from a var that it does not read: the body of a function is not part of it."
  [^Var v]
  (let [used (fn [{:keys [macro private tag inline inline-arities const protocol redef arglists]}]
               [macro private tag inline inline-arities const protocol redef (hints arglists)])]
    (when-some [found (fingerprint/of (extract (.meta v) used))]
      (fingerprint/mix (fingerprint/mix found (fingerprint/of v)) (if (.isDynamic v) 1 0)))))

(defn- pathless? [loader]
  (and (identical? DynamicClassLoader (class loader)) (zero? (alength (.getURLs ^DynamicClassLoader loader)))))

(defn parent-loader
  "A child of it finds the classes that the compiler's would. That one has two ancestors for each file that is loading, and
  asks them all. Here those without a path are left out, except for the first, to which tools add theirs."
  ^ClassLoader []
  (loop [^ClassLoader loader (RT/baseLoader)]
    (if (and (pathless? loader) (instance? DynamicClassLoader (.getParent loader)))
      (recur (.getParent loader))
      loader)))

(defn- class-finder
  "A loader of Clojure's that has been asked before would not see that a class has been redefined."
  []
  (loop [^ClassLoader loader (RT/baseLoader)]
    (cond (pathless? loader) (recur (.getParent loader))
          (instance? DynamicClassLoader loader) (DynamicClassLoader. (parent-loader))
          :else loader)))

(defn- class-named [class-name initialize?]
  (try (RT/classForName class-name (boolean initialize?) (class-finder))
       (catch ClassNotFoundException _ nil)
       (catch LinkageError _ :broken)))

(defn- var-named ^Var [ns-name sym]
  (some-> (Namespace/find ns-name) (.findInternedVar sym)))

(defn- value-of [ns-name sym]
  (let [v (var-named ns-name sym)]
    (when (and v (.isBound v)) (.deref v))))

(defn- protocol?
  "The compiler reads a protocol's methods. What it has been extended to is a fact of its own."
  [value]
  (and (map? value) (not (sorted? value)) (contains? value :method-builders)))

(defn- passes
  "`go` composes the passes of its analyzer in an order that varies. The set of them says as much."
  [ns-name]
  (if (.startsWith (name ns-name) "clojure.core.async.impl.") 'passes 'run-passes))

(defn spec-of
  "What a call of the macro is checked against."
  [macro]
  (get @@(var-named 'clojure.spec.alpha 'registry-ref) macro))

(defn- file-state [kind ^File file]
  (fingerprint/of-text
   (cond (.isDirectory file) (str "folder" (when (= :listing kind) (vec (sort (.list file)))))
         (not (.exists file)) "nothing"
         (= :opened kind) (let [bytes (codec/drain (FileInputStream. file))]
                            (str (alength bytes) " " (codec/crc bytes 0 (alength bytes))))
         :else "file")))

(defn observe
  "A number, or nil if the fact cannot be told."
  [kind a b]
  (case kind
    :mapping (let [found (some-> (Namespace/find a) (.getMapping ^Symbol b))]
               (if (var? found) (signature found) (fingerprint/of found)))
    :value (let [value (value-of a (if (= 'run-passes b) (passes a) b))]
             (fingerprint/of (if (protocol? value) (extract value #(dissoc % :impls :method-builders)) value)))
    :extensions (fingerprint/of (:impls (value-of a b)))
    :metadata (fingerprint/of (meta (if b (var-named a b) (Namespace/find a))))
    :alias (fingerprint/of (some-> (Namespace/find a) (.lookupAlias b)))
    :namespace (if (Namespace/find a) 1 0)
    :names (let [found (Namespace/find a)] (fingerprint/of (when found [(.getMappings found) (.getAliases found)])))
    :class (fingerprint/of (class-named a false))
    :initialized (fingerprint/of (class-named a true))
    :spec (fingerprint/of (spec-of a))
    :property (fingerprint/of (System/getProperty a))
    :variable (fingerprint/of (System/getenv a))
    :locale (fingerprint/of (java.util.Locale/getDefault))
    (:found :opened :listing) (try (file-state kind (File. ^String a)) (catch java.io.IOException _ nil))))

(defn hold? [^objects facts]
  (loop [at 0]
    (or (== at (alength facts))
        (let [^objects fact (aget facts at)]
          (and (.equals ^Object (aget fact 3) (observe (aget fact 0) (aget fact 1) (aget fact 2)))
               (recur (inc at)))))))
