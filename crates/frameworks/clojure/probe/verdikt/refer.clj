(ns verdikt.refer
  "Every `ns` form refers the 700 vars of clojure.core one by one. Loading this makes that one step."
  (:import (clojure.lang IPersistentMap Namespace Var)
           (java.util.concurrent.atomic AtomicReference)))

(def ^:private ^java.lang.reflect.Field mappings-field
  (doto (.getDeclaredField Namespace "mappings") (.setAccessible true)))

(def ^:private ^Namespace core (the-ns 'clojure.core))

(defn- with-core
  "Core's own mappings are nearly the result. Nil if a name is taken, which Clojure has its own rules for."
  [^IPersistentMap own excluded]
  (let [all (.getMappings core)
        wanted? (fn [sym found]
                  (or (identical? found (.valAt own sym))
                      (and (instance? Var found) (identical? core (.ns ^Var found)) (.isPublic ^Var found)
                           (not (excluded sym)))))]
    (reduce-kv (fn [^IPersistentMap result sym mine]
                 (if-some [found (.valAt result sym)]
                   (if (identical? found mine) result (reduced nil))
                   (.assoc result sym mine)))
               (reduce-kv (fn [^IPersistentMap result sym found] (if (wanted? sym found) result (.without result sym))) all all)
               own)))

(defn- refer-core
  "Returns whether it could."
  [[option excluded & more :as filters]]
  (when (or (nil? filters) (and (= :exclude option) (sequential? excluded) (nil? more)))
    (let [^AtomicReference mappings (.get mappings-field *ns*)
          own (.get mappings)]
      (some->> (with-core own (set excluded)) (.compareAndSet mappings own)))))

(alter-var-root #'refer (fn [refer]
                          (fn [from & filters]
                            (when-not (and (= 'clojure.core from) (refer-core filters))
                              (apply refer from filters)))))
