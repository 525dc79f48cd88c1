(ns verdikt.launch
  "The entry point of the compiled probe. It does what clojure.main does, but can put off user.clj,
  which is the project's own code."
  (:require [clojure.java.io :as io]
            [clojure.main :as main]
            [verdikt.channel :as channel]
            [verdikt.compiled :as compiled]
            [verdikt.probe :as probe]
            [verdikt.record :as record]))

(defn- as-main
  "With the bindings that boot.clj has as a script."
  [f]
  (main/with-bindings
    (set! *ns* (clojure.lang.Namespace/findOrCreate 'user))
    (with-bindings* {clojure.lang.Compiler/LOADER (clojure.lang.RT/makeClassLoader) #'*file* "verdikt/boot.clj"} f)))

(defn- run [prepare]
  (let [start #(when-not (find-ns 'user) (clojure.lang.RT/init))
        serve #(probe/serve @record/settings)]
    (channel/capture-output)
    (compiled/guard-loading)
    (if (and (io/resource "user.clj") (not (find-ns 'user)))
      (do (as-main prepare)
          @record/settings
          (clojure.lang.RT/init)
          (as-main serve))
      (do (start)
          (as-main #(do (prepare) (serve)))))))

(defn main [[role & arguments]]
  (case role
    nil (run (constantly nil))
    "spare" (run (fn []
                   (run! (comp require symbol) arguments)
                   ((record/lazily 'verdikt.rehearsal/rehearse-while-idle))))
    (as-main #(apply (record/lazily (symbol "verdikt.training" role)) arguments))))
