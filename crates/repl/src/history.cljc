;; The REPL shifts its history when the form has been evaluated, so a timer puts it back. That of an
;; earlier form may not have done so yet.
(let [one *1 two *2 three *3
      restore (or (js/Reflect.get js/globalThis "verdiktHistory")
                  (fn []
                    (js/Reflect.deleteProperty js/globalThis "verdiktHistory")
                    #?(:org.babashka/nbb (doseq [[v value] [[#'*1 one] [#'*2 two] [#'*3 three]]]
                                           (alter-var-root v (constantly value)))
                       :cljs (do (set! *1 one) (set! *2 two) (set! *3 three)))))]
  (js/Reflect.set js/globalThis "verdiktHistory" restore)
  (js/clearTimeout (js/Reflect.get js/globalThis "verdiktTimer"))
  (js/Reflect.set js/globalThis "verdiktTimer" (js/setTimeout restore)))
