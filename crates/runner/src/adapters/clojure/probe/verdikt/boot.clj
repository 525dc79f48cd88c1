;; Starts the probe from source, as a script for clojure.main. Checking its macro calls against
;; their specs would be much of the time that it takes to compile.
(let [check (resolve 'clojure.spec.alpha/macroexpand-check)
      unchecked (partial with-redefs-fn (if check {check (constantly nil)} {}))]
  (if (= "pack" (first *command-line-args*))
    (unchecked (fn []
                 (require 'verdikt.packing)
                 (apply (resolve 'verdikt.packing/pack) (rest *command-line-args*))))
    (do (unchecked (fn [] (require 'verdikt.probe)))
        ((resolve 'verdikt.probe/main)))))
