(ns verdikt.cache.fingerprint
  "A number for a value, which another JVM computes alike if its value would behave alike."
  (:require [verdikt.cache.codec :as codec])
  (:import (clojure.lang AFunction DynamicClassLoader IDeref IMeta IPersistentMap IPersistentSet IPersistentVector
                         MultiFn Named Namespace Var)
           (java.lang.reflect Field Modifier)
           (java.nio.charset StandardCharsets)
           (java.util ArrayList Collections IdentityHashMap Map)
           (java.util.concurrent ConcurrentHashMap)
           (java.util.concurrent.atomic AtomicBoolean AtomicInteger AtomicLong AtomicReference)))

(defn mix ^long [^long a ^long b]
  (let [product (unchecked-multiply (unchecked-add (Long/rotateLeft a 23) b) -7046029254386353131)]
    (bit-xor product (unsigned-bit-shift-right product 29))))

(defn of-text ^long [^String text]
  (let [bytes (.getBytes text StandardCharsets/UTF_8)]
    (mix (codec/crc bytes 0 (alength bytes)) (.hashCode text))))

(def ^Map origins
  "The id of the cached form that each class loader was made for."
  (ConcurrentHashMap.))

(def ^:private unknown (RuntimeException. "the value has no fingerprint"))

(defn- of-class
  "The jars are part of the cache's key. A class that was compiled just now could do anything."
  ^long [^Class c]
  (let [loader (.getClassLoader c)
        place (when loader (some-> (.getCodeSource (.getProtectionDomain c)) .getLocation .getPath))]
    (mix (of-text (.getName c))
         (cond
           (instance? DynamicClassLoader loader) (or (.get origins loader) (throw unknown))
           (and place (.endsWith ^String place "/"))
           (let [bytes (codec/drain (.getResourceAsStream loader (str (.replace (.getName c) "." "/") ".class")))]
             (reduce #(mix %1 (of-class %2)) (codec/crc bytes 0 (alength bytes))
                     (remove nil? (cons (.getSuperclass c) (.getInterfaces c)))))
           ;; The manifest of one jar may name others.
           place (.length (java.io.File. (java.net.URLDecoder/decode (.replace ^String place "+" "%2B") "UTF-8")))
           :else 0))))

(def ^:private fields-of
  "Without those that only save work."
  (memoize (fn [c]
             (vec (for [^Class owner (take-while #(not= Object %) (iterate #(.getSuperclass ^Class %) c))
                        ^Field field (sort-by #(.getName ^Field %) (.getDeclaredFields owner))
                        :when (not (or (Modifier/isStatic (.getModifiers field))
                                       (.startsWith (.getName field) "_hash")
                                       (.startsWith (.getName field) "__hash")
                                       (= "__methodImplCache" (.getName field))))]
                    (if (.getClassLoader owner) (doto field (.setAccessible true)) (throw unknown)))))))

(defn- field-values [x]
  (mapv #(.get ^Field % x) (fields-of (class x))))

(defn- contents
  "What a value that can change holds now."
  [x]
  (cond
    (instance? MultiFn x) (let [^MultiFn f x] [(.getMethodTable f) (.getPreferTable f) (.dispatchFn f) (.hierarchy f)])
    (instance? clojure.lang.IRef x) [(.deref ^IDeref x)]
    (instance? AtomicReference x) [(.get ^AtomicReference x)]
    (some #(instance? % x) [AtomicBoolean AtomicInteger AtomicLong StringBuilder java.util.Date]) [(str x)]
    (.isArray (class x)) (seq x)
    (.getClassLoader (class x)) (field-values x)
    (instance? Map x) (mapcat (juxt key val) x)
    (instance? java.util.Collection x) (seq x)
    :else (throw unknown)))

(def ^:private written-out
  "Values whose text says all."
  [Boolean Character Long Integer Double Float Short Byte BigInteger BigDecimal clojure.lang.BigInt clojure.lang.Ratio
   java.util.regex.Pattern Enum java.io.File java.util.UUID java.util.Locale java.time.temporal.Temporal
   java.lang.reflect.Member Namespace Var clojure.lang.Var$Unbound])

(defn- analyzers-cache?
  "tools.analyzer, which `go` uses, remembers what it has found out about classes. That changes no result."
  [f]
  (some-> (:clojure.core.memoize/original (meta f)) class .getName (.startsWith "clojure.tools.analyzer")))

(defn- digest
  "Of the part of a value that cannot change. The parts that can are added to `cells`."
  ^long [x ^ArrayList cells ^IdentityHashMap seen]
  (cond
    (nil? x) 0
    (string? x) (of-text x)
    (keyword? x) (mix 1 (of-text (str x)))
    (instance? Named x) (mix (mix 2 (of-text (str x))) (digest (meta x) cells seen))
    (class? x) (of-class x)
    (and (fn? x) (analyzers-cache? x)) 9
    (.containsKey seen x) (.get seen x)
    :else
    (let [_ (.put seen x 0)
          part #(digest % cells seen)
          in-order (fn [start items] (reduce #(mix %1 (part %2)) start items))
          in-any-order (fn [start items] (reduce #(unchecked-add (long %1) (long (part %2))) start items))
          plain? (.startsWith (.getName (class x)) "clojure.lang.")
          own (cond
                (and plain? (instance? IPersistentVector x)) (in-order 3 x)
                (and plain? (list? x)) (in-order 4 x)
                (and plain? (instance? IPersistentMap x)) (in-any-order 5 x)
                (and plain? (instance? IPersistentSet x)) (in-any-order 6 x)
                (instance? AFunction x)
                (in-order (mix (of-class (class x)) (part (some-> (.-__methodImplCache ^AFunction x) .protocol)))
                          (field-values x))
                (some #(instance? % x) written-out) (mix (of-class (class x)) (of-text (str x)))
                (or (= Object (class x)) (instance? java.util.concurrent.locks.Lock x) (instance? ClassLoader x)) 7
                :else (do (.add cells x) (of-class (class x))))
          whole (if (and (instance? IMeta x) (or (coll? x) (fn? x))) (mix own (part (meta x))) own)]
      (.put seen x whole)
      whole)))

(def ^:private ^Map summaries (Collections/synchronizedMap (IdentityHashMap.)))

(defn- summary
  "The digest and the cells of a value, which are worked out once."
  ^objects [x]
  (or (.get summaries x)
      (let [cells (ArrayList.)
            found (object-array [(digest x cells (IdentityHashMap.)) (not-empty (vec cells))])]
        (.put summaries x found)
        found)))

(defn- total ^long [x ^IdentityHashMap seen]
  (let [found (summary x)
        add-cell (fn [sum cell]
                   (if (.put seen cell true)
                     sum
                     (unchecked-add (long sum) (long (reduce #(mix %1 (total %2 seen)) 8 (contents cell))))))]
    (reduce add-cell (aget found 0) (aget found 1))))

(defn of
  "Nil for a value that has none, such as a stream."
  [x]
  (try
    (let [found (summary x)]
      (if (aget found 1) (total x (IdentityHashMap.)) (aget found 0)))
    (catch RuntimeException _ nil)
    (catch StackOverflowError _ nil)))
