(ns verdikt.cache.fingerprint
  "A number for a value, which another JVM computes alike if its value would behave alike."
  (:require [verdikt.cache.codec :as codec])
  (:import (clojure.lang AFunction DynamicClassLoader IDeref IMeta MultiFn Named Namespace PersistentHashMap
                         PersistentHashSet)
           (java.io File)
           (java.lang.reflect Field Modifier)
           (java.nio.charset StandardCharsets)
           (java.util ArrayList Collections IdentityHashMap Map)
           (java.util.concurrent ConcurrentHashMap)
           (java.util.concurrent.atomic AtomicBoolean AtomicInteger AtomicLong AtomicReference)
           (java.util.regex Pattern)))

(defn mix ^long [^long a ^long b]
  (let [product (unchecked-multiply (unchecked-add (Long/rotateLeft a 23) b) -7046029254386353131)]
    (bit-xor product (unsigned-bit-shift-right product 29))))

(defn of-text ^long [^String text]
  (let [bytes (.getBytes text StandardCharsets/UTF_8)]
    (mix (codec/crc bytes 0 (alength bytes)) (.hashCode text))))

(def ^Map origins
  "The id of the cached form that a class loader was made for. Where forms share one, each class has its own entry."
  (ConcurrentHashMap.))

(def ^:private unknown (RuntimeException. "the value has no fingerprint"))

(def ^:private of-place
  "A class in a folder may call any other there. The jars are part of the cache's key, but the manifest of one may
  name others."
  (memoize (fn [^String url-path]
             (let [place (File. (java.net.URLDecoder/decode (.replace url-path "+" "%2B") "UTF-8"))]
               (reduce (fn [sum ^File file]
                         (let [bytes (codec/drain (java.io.FileInputStream. file))]
                           (unchecked-add (long sum) (mix 0 (codec/crc bytes 0 (alength bytes))))))
                       (if (.isFile place) (.length place) 0)
                       (filter #(.endsWith (str %) ".class") (file-seq place)))))))

(defn- of-class
  "A class that was compiled just now could do anything."
  ^long [^Class c]
  (let [loader (.getClassLoader c)
        ^String place (when loader (some-> (.getCodeSource (.getProtectionDomain c)) .getLocation .getPath))]
    (mix (of-text (.getName c))
         (cond
           (instance? DynamicClassLoader loader) (or (.get origins c) (.get origins loader) (throw unknown))
           (nil? place) 0
           (.endsWith place "/") (reduce #(mix %1 (of-class %2)) (of-place place)
                                         (remove nil? (cons (.getSuperclass c) (.getInterfaces c))))
           :else (of-place place)))))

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
    (some #(instance? % x) [AtomicBoolean AtomicInteger AtomicLong StringBuilder]) [(str x)]
    (instance? java.util.Date x) [(str x) (inst-ms x)]
    (.isArray (class x)) (seq x)
    (.getClassLoader (class x)) (field-values x)
    (instance? Map x) (mapcat (juxt key val) x)
    (instance? java.util.Collection x) (seq x)
    :else (throw unknown)))

(def ^:private written-out
  "Values whose text says all."
  [Character Integer Double Float Short Byte BigInteger BigDecimal clojure.lang.BigInt clojure.lang.Ratio
   Enum File java.util.UUID java.util.Locale java.time.temporal.Temporal
   java.lang.reflect.Member Namespace clojure.lang.Var$Unbound])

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
    (or (var? x) (boolean? x) (instance? Long x)) (mix 3 (of-text (str x)))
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
                ;; Their order follows from their contents, or else from addresses.
                (instance? PersistentHashMap x) (in-any-order 5 x)
                (instance? PersistentHashSet x) (in-any-order 6 x)
                (and plain? (or (vector? x) (list? x) (map? x) (set? x))) (in-order (.hashCode (.getName (class x))) x)
                (instance? AFunction x)
                (in-order (mix (of-class (class x)) (part (some-> (.-__methodImplCache ^AFunction x) .protocol)))
                          (field-values x))
                (instance? Pattern x) (mix (of-text (str x)) (.flags ^Pattern x))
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
