(ns verdikt.refer
  "Clojure's `refer` copies all public vars of a namespace, and adds them one by one: 700 for every `ns` form.
  Loading this gives its usual cases a shorter way to the same result."
  (:import (clojure.lang IPersistentMap Namespace Var)
           (java.util.concurrent.atomic AtomicReference)))

(def ^:private ^java.lang.reflect.Field mappings-field
  (doto (.getDeclaredField Namespace "mappings") (.setAccessible true)))

(defn- public-of? [from found]
  (and (instance? Var found) (identical? from (.ns ^Var found)) (.isPublic ^Var found)))

(defn- joined
  "The mappings of the other namespace are nearly the result. Nil if a name is taken, which Clojure has rules for."
  [^IPersistentMap own ^Namespace from excluded]
  (let [all (.getMappings from)
        trim (fn [^IPersistentMap result sym found]
               (if (or (identical? found (.valAt own sym)) (and (public-of? from found) (not (excluded sym))))
                 result
                 (.without result sym)))
        add (fn [^IPersistentMap result sym mine]
              (if-some [found (.valAt result sym)]
                (if (identical? found mine) result (reduced nil))
                (.assoc result sym mine)))]
    (reduce-kv add (reduce-kv trim all all) own)))

(defn- refer-all [from excluded]
  (let [^AtomicReference mappings (.get mappings-field *ns*)
        own (.get mappings)]
    (some->> (joined own from (set excluded)) (.compareAndSet mappings own))))

(defn- refer-some [^Namespace from names]
  (when (every? #(and (symbol? %) (public-of? from (.getMapping from %)) (nil? (.getMapping *ns* %))) names)
    (run! #(.refer *ns* % (.getMapping from %)) names)
    true))

(defn- referred?
  "Does what `refer` would, or else nothing."
  [from [option names & more :as filters]]
  (when-some [from (when (symbol? from) (Namespace/find from))]
    (cond (nil? filters) (refer-all from nil)
          (or more (not (sequential? names))) false
          (= :exclude option) (refer-all from names)
          (or (= :refer option) (= :only option)) (refer-some from names))))

(alter-var-root #'refer (fn [refer] (fn [from & filters] (when-not (referred? from filters) (apply refer from filters)))))
