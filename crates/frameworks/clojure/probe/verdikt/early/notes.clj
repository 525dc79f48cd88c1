(ns verdikt.early.notes
  "Tells the runner what a spare has consumed. Each note is written before what it describes is used."
  (:require [clojure.string :as string]
            [verdikt.cache.codec :as codec]
            [verdikt.channel :as channel])
  (:import (java.io File FileOutputStream)
           (java.nio.file Files LinkOption)
           (java.nio.file.attribute FileTime)
           (java.util.concurrent ConcurrentHashMap TimeUnit)))

(def ^:private out
  (delay (FileOutputStream. (File. (.getParent (File. (System/getenv "VERDIKT_EVENTS"))) "notes") true)))

(defn write [kind fields]
  (.write ^FileOutputStream @out (.getBytes (str (channel/json (assoc fields :note kind)) "\n") "UTF-8")))

(def ^:private ^java.util.Set written (ConcurrentHashMap/newKeySet))

(defn- once [kind file fields]
  (when (.add written [kind (str file)])
    (write kind (assoc (fields) :path (str file)))))

(defn- stamp [^File file]
  (let [found (Files/readAttributes (.toPath file) "unix:ino,size,ctime" ^"[Ljava.nio.file.LinkOption;" (make-array LinkOption 0))]
    {:inode (get found "ino") :size (get found "size") :changed-micros (.to ^FileTime (get found "ctime") TimeUnit/MICROSECONDS)}))

(defn- listing [^File folder]
  (let [by-bytes #(String. (.getBytes ^String % "UTF-8") "ISO-8859-1")
        names (.getBytes (string/join "/" (sort-by by-bytes (.list folder))) "UTF-8")]
    {:crc (codec/crc names 0 (alength names))}))

(defn- topmost-missing
  "Of the many files that are looked for in a missing folder, the folder is enough."
  [^File file]
  (let [parent (.getParentFile file)]
    (if (and parent (not (.exists parent))) (recur parent) file)))

(defn path
  "Notes a file that is :found, :listing, :opened or :measured."
  [kind ^File file]
  (cond
    (not (.exists file)) (once :found (topmost-missing file) (constantly {:kind :nothing}))
    (.isDirectory file) (do (once :found file (constantly {:kind :folder}))
                            (when (= :listing kind) (once :listing file #(listing file))))
    (#{:found :listing} kind) (once :found file (constantly {:kind :file}))
    :else (once :stamp file #(stamp file))))

(defn end-of-lines
  "The offset after so many lines from another, or one past the end if the text ends first."
  ^long [^bytes bytes ^long at ^long lines]
  (cond
    (zero? lines) at
    (<= (alength bytes) at) (inc (alength bytes))
    :else (let [next (inc at)
                end? (or (== 10 (aget bytes at))
                         (and (== 13 (aget bytes at)) (not (and (< next (alength bytes)) (== 10 (aget bytes next))))))]
            (recur bytes next (if end? (dec lines) lines)))))

(defn text [file ^bytes bytes from to line]
  (write :text {:path (str file) :from from :to to :line line :crc (codec/crc bytes from (min (long to) (alength bytes)))}))
