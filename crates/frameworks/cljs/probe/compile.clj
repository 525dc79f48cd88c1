;; Compiles test files for Node as `cljs.main --target node --compile` does, leaving out any that fails.
;; Arguments: the output folder, that folder from here, files, and then `--` and compiler options.
(ns verdikt.compile
  (:require [cljs.build.api :as api]
            [clojure.edn :as edn]
            [clojure.java.io :as io]
            [clojure.string :as string]))

(defn options [output asset-path given]
  (let [own (apply merge (map #(edn/read-string (if (string/starts-with? % "{") % (slurp %))) given))]
    (merge own
           {:target :nodejs :optimizations :none :source-map true :load-tests true :main 'cljs.test
            :preloads (conj (vec (:preloads own)) 'clojure.data)
            :output-dir output :output-to (str output "/main.cjs") :asset-path asset-path})))

(defn report
  "Tells the runner of an error. Returns the file that it is in."
  [thrown]
  (let [chain (reverse (take-while some? (iterate #(.getCause ^Throwable %) thrown)))
        innermost (fn [& names] (some (comp (apply some-fn names) ex-data) chain))
        file (some-> (innermost :clojure.error/source :file) str (string/replace #"^file:" "") io/file .getAbsolutePath)
        message (string/replace (or (.getMessage ^Throwable (first chain)) (str (first chain))) #"\s+" " ")]
    (println (str "\nverdikt-error\t" file "\t" (innermost :clojure.error/line :line) "\t" message))
    file))

(defn build [files settings]
  (let [failed (try (api/build (apply api/inputs files) settings)
                    nil
                    (catch Throwable thrown [(report thrown)]))
        others (remove (set failed) files)]
    (cond
      (not failed) true
      (< 0 (count others) (count files)) (recur others settings))))

(let [[output asset-path & more] *command-line-args*
      [files [_ & given]] (split-with #(not= "--" %) more)
      built? (build files (options output asset-path given))]
  (flush)
  (System/exit (if built? 0 1)))
