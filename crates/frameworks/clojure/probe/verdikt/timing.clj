(ns verdikt.timing
  "For --explain: tells the time that went into libraries from that of the project's code."
  (:require [verdikt.channel :as channel]
            [verdikt.record :as record]))

(def ^:private ^:dynamic *in-library* false)

(defn- library? [^String path]
  (and (.startsWith path "/")
       (not (.startsWith path "/verdikt/"))
       (not-any? #(record/project-file (str (subs path 1) %)) [".clj" ".cljc"])))

(defn- asked? []
  (and @record/greeted? (:explain @record/settings)))

(defn- timed [load path]
  (if (or *in-library* (not (asked?)) (:ns @record/state) (not (library? path)))
    (load path)
    (let [started (System/nanoTime)]
      (try (binding [*in-library* true] (load path))
           (finally (channel/emit :spent {:phase :libraries :ms (record/ms-since started)}))))))

(defn time-libraries []
  (alter-var-root #'load (fn [load] (fn [& paths] (run! #(timed load %) paths)))))

(defn tell-of-cache []
  (when-some [counts (some-> (find-ns 'verdikt.loader) (ns-resolve 'counts) deref deref)]
    (channel/emit :explanation {:topic "cache"
                                :text (str "top-level forms: " (:cached counts) " from the cache, " (:compiled counts) " compiled")})))
