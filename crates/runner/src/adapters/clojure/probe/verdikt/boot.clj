;; Starts the probe from source, as a script for clojure.main. Checking its macro calls against
;; their specs would be much of the time that it takes to compile.
(if-some [check (resolve 'clojure.spec.alpha/macroexpand-check)]
  (with-redefs-fn {check (constantly nil)} #(require 'verdikt.probe))
  (require 'verdikt.probe))

((resolve 'verdikt.probe/main))
