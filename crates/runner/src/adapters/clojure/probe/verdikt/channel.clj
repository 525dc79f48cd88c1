(ns verdikt.channel
  "The two pipes to the runner, and what the tests print."
  (:import (java.io BufferedReader ByteArrayOutputStream FileInputStream FileOutputStream
                    InputStreamReader OutputStreamWriter PrintStream Writer)
           (java.util.regex Pattern)))

(def ^:private special (Pattern/compile "[\"\\\\\\x00-\\x1f]"))

(defn- append-string [^StringBuilder out ^String text]
  (let [found (.matcher ^Pattern special text)]
    (.append out "\"")
    (loop [from (int 0)]
      (if (.find found)
        (let [at (.start found)]
          (.append out (.substring text from at))
          (.append out "\\u00")
          (.append out (.substring (Integer/toHexString (+ 256 (int (.charAt text at)))) 1))
          (recur (.end found)))
        (.append out (.substring text from))))
    (.append out "\"")))

(defn- append-json
  "Keys whose value is nil are left out."
  [^StringBuilder out value]
  (let [item (fn [^String comma x] (.append out comma) (append-json out x) ",")
        entry (fn [comma k x] (if (nil? x) comma (do (item comma k) (item ":" x))))]
    (cond
      (string? value) (append-string out value)
      (keyword? value) (append-string out (name value))
      (map? value) (do (.append out "{") (reduce-kv entry "" value) (.append out "}"))
      (coll? value) (do (.append out "[") (reduce item "" value) (.append out "]"))
      :else (.append out (str value)))))

(def ^:private events (delay (FileOutputStream. (System/getenv "VERDIKT_EVENTS") true)))

(def replies
  (delay (BufferedReader. (InputStreamReader. (FileInputStream. (System/getenv "VERDIKT_REPLIES")) "UTF-8"))))

(def ^:dynamic *sink*
  "A stream that takes the place of the runner, during a rehearsal."
  nil)

(defn emit [event fields]
  (let [line (StringBuilder.)
        ^java.io.OutputStream out (or *sink* @events)]
    (append-json line (assoc fields :event event))
    (.append line "\n")
    (locking events
      (.write out (.getBytes (.toString line) "UTF-8")))))

(defn receive
  "The runner's next line. If it has gone, nobody is left to run tests for."
  []
  (or (.readLine ^BufferedReader @replies)
      (.halt (Runtime/getRuntime) 1)))

(def printer
  "The :ns and :var of the test that output is filed under."
  (atom nil))

(def ^:private captures (atom []))

(defn- take-text
  "Empties the buffer. Of a flood, only both ends are kept."
  [^ByteArrayOutputStream buffer]
  (let [text (locking buffer
               (let [text (.toString buffer "UTF-8")]
                 (.reset buffer)
                 text))
        omitted (- (count text) 200000)]
    (if (pos? omitted)
      (str (subs text 0 100000) "\n[… " omitted " characters omitted …]\n" (subs text (+ 100000 omitted)))
      text)))

(defn send-output []
  (locking captures
    (run! (fn [capture]
            (try (.flush ^Writer (:writer capture))
                 (catch java.io.IOException _closed-by-a-test nil))
            (when (pos? (.size ^ByteArrayOutputStream (:buffer capture)))
              (emit :output (assoc @printer :stream (:stream capture) :text (take-text (:buffer capture))))))
          @captures)))

(defn- capture [stream writer-var]
  (let [buffer (ByteArrayOutputStream.)
        writer (OutputStreamWriter. buffer "UTF-8")]
    (swap! captures conj {:stream stream :buffer buffer :writer writer})
    (alter-var-root writer-var (constantly (if (= :stderr stream) (java.io.PrintWriter. writer true) writer)))
    (PrintStream. buffer true "UTF-8")))

(defn capture-output
  "Collects what any thread prints, from Clojure or from Java."
  []
  (System/setOut (capture :stdout #'*out*))
  (System/setErr (capture :stderr #'*err*)))

(defn stream-output
  "Keeps sending output, so that a test which hangs or crashes has been heard."
  []
  (doto (Thread. ^Runnable (fn [] (Thread/sleep 25) (send-output) (recur)) "verdikt-output")
    (.setDaemon true)
    (.start)))
