(ns verdikt.value
  "Prints any value safely and within bounds, laid out as clojure.pprint would. That library is slow,
  has no bound on the whole, and would be there for project code that forgot to require it."
  (:require [clojure.string :as string]
            [verdikt.record :as record]))

(def ^:private margin 72)
(def ^:private deepest 40)

(defn- clip [^String text]
  (let [most (:text @record/limits)]
    (if (and text (< most (count text)))
      (str (subs text 0 most) "… (" (- (count text) most) " more characters)")
      text)))

(defn safely
  "What `show` makes of the value, whose own methods may throw anything."
  [show value]
  (try
    (binding [*print-length* 50 *print-level* 4 *print-meta* false *print-dup* false *print-readably* true]
      (clip (show value)))
    (catch Throwable thrown
      (str "#unprintable[" (.getName (class value)) " threw " (.getName (class thrown)) "]"))))

(defn plain?
  "Whether it is a collection with no way of its own to print."
  [value]
  (and (coll? value)
       (not (:type (meta value)))
       (if (record? value)
         (identical? (get-method print-method (class value)) (get-method print-method clojure.lang.IRecord))
         (re-find #"^clojure\.lang\.(?!PersistentQueue)" (.getName (class value))))))

(defn- in-order [key-of items]
  (try (sort-by key-of items)
       (catch Exception _not-comparable items)))

(defn small?
  "Whether it is safe to walk all of it: it may be endless, or throw."
  [value]
  (let [branch? (some-fn coll? #(instance? java.util.Collection %) #(instance? java.util.Map %))]
    (try (empty? (drop 100000 (tree-seq branch? seq value)))
         (catch Throwable _ false))))

(defn- leaf
  "A collection with its own way to print, such as a matcher's mismatch, is shown whole and without colour."
  [value]
  (cond
    (instance? Throwable value) (string/replace (pr-str value) #"(?s)\s*\[verdikt\..*" "]}")
    (and (coll? value) (small? value)) (binding [*print-length* 1000 *print-level* (quot deepest 2)]
                                         (string/trimr (string/replace (pr-str value) #"\x1b\[[0-9;]*m" "")))
    :else (pr-str value)))

(defn- text-of [node]
  (:text node node))

(defn- group [open close separator children]
  {:open open :close close :separator separator :children children
   :text (str open (string/join (str separator " ") (map text-of children)) close)})

(defn- tree
  "A string, or a group of trees. `room` holds how many more characters may be printed."
  [value room depth sort?]
  (let [child (fn [x] (tree x room (inc depth) sort?))
        each (fn [f items]
               (reduce (fn [done item] (if (neg? (vswap! room - 2)) (reduced (conj done "...")) (conj done (f item))))
                       [] (seq items)))
        ordered (fn [key-of] (if (and sort? (not (sorted? value))) (in-order key-of value) value))]
    (cond
      (not (plain? value)) (let [text (safely leaf value)] (vswap! room - (count text)) text)
      (< deepest depth) "#"
      (map? value) (group (if (record? value) (str "#" (.getName (class value)) "{") "{") "}" ","
                          (each (fn [entry] (group "" "" "" (mapv child entry))) (ordered key)))
      (set? value) (group "#{" "}" "" (each child (ordered identity)))
      (vector? value) (group "[" "]" "" (each child value))
      (and (= 'quote (first value)) (= 2 (count (take 3 value)))) (group "'" "" "" [(child (second value))])
      :else (group "(" ")" "" (each child value)))))

(defn- lay-out
  "On one line if it fits there with what must follow it, and otherwise a child on each line."
  [node column following]
  (if (or (string? node) (< (+ column (count (:text node)) following) margin))
    (text-of node)
    (let [{:keys [open close separator children]} node
          inner (+ column (min 2 (count open)))
          break (str "\n" (string/join (repeat inner " ")))
          line (fn [at child]
                 (lay-out child inner (if (= (inc at) (count children)) (+ following (count close)) (count separator))))]
      (str open (when (< 2 (count open)) break) (string/join (str separator break) (map-indexed line children)) close))))

(defn pretty
  "With `sort?`, the keys of maps and the members of sets are in order."
  [value sort?]
  (safely (fn [value] (lay-out (tree value (volatile! (quot (:text @record/limits) 2)) 0 sort?) 0 0)) value))
