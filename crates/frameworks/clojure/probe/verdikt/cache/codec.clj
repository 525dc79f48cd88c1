(ns verdikt.cache.codec
  "The format of cache files: nested arrays of strings, symbols, keywords, longs and bytes. A value
  that occurs twice is written once."
  (:import (clojure.lang Keyword Symbol)
           (java.io ByteArrayOutputStream DataOutputStream File FileInputStream FileOutputStream)
           (java.nio ByteBuffer)
           (java.nio.charset StandardCharsets)
           (java.util ArrayList Arrays HashMap)
           (java.util.zip CRC32)))

(defn crc ^long [^bytes bytes ^long from ^long to]
  (.getValue (doto (CRC32.) (.update bytes (int from) (int (- to from))))))

(defn drain ^bytes [^java.io.InputStream in]
  (with-open [in in]
    (loop [buffer (byte-array (inc (.available in))), size 0]
      (let [n (.read in buffer size (- (alength buffer) size))
            size (+ size (max 0 n))]
        (cond (neg? n) (Arrays/copyOf buffer size)
              (< size (alength buffer)) (recur buffer size)
              :else (recur (Arrays/copyOf buffer (* 2 size)) size))))))

(defn- encode [^DataOutputStream out ^HashMap known value]
  (let [tagged (fn [tag & parts] (.writeByte out (int tag)) (run! #(encode out known %) parts))
        counted (fn [tag n] (.writeByte out (int tag)) (.writeInt out (int n)))
        blob (fn [tag ^bytes bytes] (counted tag (alength bytes)) (.write out bytes))]
    (cond
      (nil? value) (tagged 0)
      (.containsKey known value) (counted 1 (.get known value))
      :else (do (cond (integer? value) (do (tagged 2) (.writeLong out (long value)))
                      (string? value) (blob 3 (.getBytes ^String value StandardCharsets/UTF_8))
                      (bytes? value) (blob 4 value)
                      (symbol? value) (tagged 5 (namespace value) (name value))
                      (keyword? value) (tagged 6 (name value))
                      :else (do (counted 7 (count value)) (run! #(encode out known %) value)))
                (.put known value (.size known))))))

(defn- decode [^ByteBuffer in ^ArrayList known]
  (let [tag (int (.get in))]
    (case tag
      0 nil
      1 (.get known (.getInt in))
      (let [value (case tag
                    2 (.getLong in)
                    (3 4) (let [bytes (byte-array (.getInt in))]
                            (.get in bytes)
                            (if (== 3 tag) (String. bytes StandardCharsets/UTF_8) bytes))
                    5 (Symbol/intern (decode in known) (decode in known))
                    6 (Keyword/intern nil (decode in known))
                    7 (let [items (object-array (.getInt in))]
                        (dotimes [at (alength items)] (aset items at (decode in known)))
                        items))]
        (.add known value)
        value))))

(defn write-file
  "Replaces the file in one step. Any collection is read back as an array."
  [^File file value]
  (let [buffer (ByteArrayOutputStream.)
        out (doto (DataOutputStream. buffer) (encode (HashMap.) value))
        draft (File. (str file ".draft"))]
    (.writeLong out (crc (.toByteArray buffer) 0 (.size buffer)))
    (with-open [to (FileOutputStream. draft)]
      (.writeTo buffer to))
    (.renameTo draft file)))

(defn read-file
  "A file that is missing or damaged holds nil."
  [^File file]
  (try
    (let [bytes (drain (FileInputStream. file))
          end (- (alength bytes) 8)]
      (when (and (pos? end) (== (crc bytes 0 end) (.getLong (ByteBuffer/wrap bytes) end)))
        (decode (ByteBuffer/wrap bytes) (ArrayList.))))
    (catch java.io.IOException _ nil)))
