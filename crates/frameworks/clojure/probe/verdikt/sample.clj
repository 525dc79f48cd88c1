(ns verdikt.sample
  "What rehearsal.clj runs: the forms that are usual in projects. It must leave no trace."
  (:require [clojure.string :as string]
            [clojure.test :refer [are deftest is testing use-fixtures]])
  (:import (java.util ArrayList)))

(defprotocol Priced
  (price [item]))

(defrecord Item [cents]
  Priced
  (price [_] cents))

(defmulti describe :kind)

(defmethod describe :default [{:keys [label] :or {label "none"} :as item}]
  (cond-> (string/upper-case label)
    (:cents item) (str " " (:cents item))))

(def ^:private rates {:low 1/2 :high 2.5 "pattern" #"\d+"})

(defmacro twice [& body]
  `(let [once# (do ~@body)] [once# once#]))

(defn total
  "The sum of the prices."
  ([items] (total items 0))
  ([[item & more] sum]
   (if-let [cents (some-> item price)]
     (recur more (+ sum cents))
     (case (long sum) 0 nil sum))))

(defn- labels [items]
  (let [seen (ArrayList.)]
    (doseq [label (for [item items :when (map? item)] (describe item))]
      (.add seen label))
    (->> seen (map #(.length ^String %)) (reduce (fn [all n] (conj all n)) #{}))))

(use-fixtures :each (fn [run] (run)))

(deftest passes
  (testing "a total"
    (is (= 3 (total [(->Item 1) (->Item 2)])) "of two items")
    (is (thrown? ArithmeticException (/ (:low rates) 0))))
  (are [expected value] (= expected value)
    [1 1] (twice 1)
    #{4} (labels [{}])))

(deftest fails
  (is (= {:total [1 "two"]} (total [])))
  (throw (ex-info "thrown on purpose" {:items []})))
