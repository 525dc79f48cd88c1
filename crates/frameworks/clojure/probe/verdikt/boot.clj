;; Starts the probe from source, as a script for clojure.main.

;; The first macro call has Clojure compile its own specs. That is left to another thread, so there
;; is no macro here until it has begun. The probe's macro calls are not checked against them.
(def verdikt-specs (new Thread (fn* [] (macroexpand-1 '(clojure.core/comment)))))
(. verdikt-specs start)
(run! require '[clojure.test])

(let [thread verdikt-specs
      check (resolve 'clojure.spec.alpha/macroexpand-check)
      unchecked (partial with-redefs-fn (if check {check (constantly nil)} {}))
      entry (fn [qualified]
              (require (symbol (namespace qualified)))
              (.join ^Thread thread)
              (resolve qualified))]
  (ns-unmap *ns* 'verdikt-specs)
  (if (#{"pack" "pack-agent"} (first *command-line-args*))
    (unchecked #(apply (entry (symbol "verdikt.packing" (first *command-line-args*))) (rest *command-line-args*)))
    ((unchecked #(entry 'verdikt.probe/main)))))
