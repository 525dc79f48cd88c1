(ns verdikt.preload
  "While Clojure starts on one core, another loads and links the classes that it is about to need. That runs none of their code."
  (:import (java.io BufferedReader File FileReader)
           (java.net JarURLConnection)
           (java.util StringTokenizer)))

(defn classes
  "Uses no var, keyword, number or other part of Clojure, for which it would have to wait.
  The list lies beside the probe's jar, which is the first on the classpath."
  []
  (try
    (let [loader (ClassLoader/getSystemClassLoader)
          probe (File. (.nextToken (StringTokenizer. (System/getProperty "java.class.path") ":")))
          lines (BufferedReader. (FileReader. (File. (.getParent probe) "start.list")))]
      ;; Clojure opens its jar a second time, to compare the dates of a class and its source.
      (.getJarFile ^JarURLConnection (.openConnection (.getResource loader "clojure/core__init.class")))
      (loop []
        (let [line (.readLine lines)]
          (if line
            ;; Asking for its constructors links a class.
            (do (.getConstructors (Class/forName line (.booleanValue Boolean/FALSE) loader)) (recur))
            (.close lines)))))
    (catch Throwable _ nil)))
