(ns shop.cart-test
  (:require [cljs.test :refer [async deftest is]]))

(deftest adds
  (is (= 450 (+ 250 200))))

(deftest waits-for-a-price
  (async done
    (-> (js/Promise.resolve 250)
        (.then #(is (= 250 %)))
        (.finally done))))
