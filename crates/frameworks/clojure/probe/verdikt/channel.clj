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

(defn json [value]
  (str (doto (StringBuilder.) (append-json value))))

(def events (delay (FileOutputStream. (System/getenv "VERDIKT_EVENTS") true)))

(def replies
  (delay (BufferedReader. (InputStreamReader. (FileInputStream. (System/getenv "VERDIKT_REPLIES")) "UTF-8"))))

(def ^:dynamic *sink*
  "A stream that takes the place of the runner, during a rehearsal or in a REPL."
  nil)

(def ^:dynamic *ask*
  "In a REPL, the function that waits for the runner's next line."
  nil)

(defn emit [event fields]
  (let [line (.getBytes (str (json (assoc fields :event event)) "\n") "UTF-8")
        ^java.io.OutputStream out (or *sink* @events)]
    (locking events
      (.write out line))))

(defn receive
  "The runner's next line. If it has gone, nobody is left to run tests for."
  []
  (or (some-> *ask* (apply nil))
      (.readLine ^BufferedReader @replies)
      (.halt (Runtime/getRuntime) 1)))

(def printer
  "The :ns and :var of the test that output is filed under."
  (atom nil))

(def ^:private captures (atom []))

(defn- text-of
  "Of a flood, only both ends are kept."
  [^bytes printed]
  (let [text (String. printed "UTF-8")
        omitted (- (count text) 200000)]
    (if (pos? omitted)
      (str (subs text 0 100000) "\n[… " omitted " characters omitted …]\n" (subs text (+ 100000 omitted)))
      text)))

(defn- send-buffer [stream ^ByteArrayOutputStream buffer ^PrintStream original]
  (let [^bytes printed (locking buffer
                         (let [printed (.toByteArray buffer)]
                           (.reset buffer)
                           printed))]
    (if-some [test (or @printer (when-not original {}))]
      (emit :output (assoc test :stream stream :text (text-of printed)))
      (doto original (.write printed 0 (alength printed)) .flush))))

(defn send-output
  "What was printed outside any test goes where it would have gone anyway."
  []
  (locking captures
    (run! (fn [capture]
            (try (.flush ^Writer (:writer capture))
                 (catch java.io.IOException _closed-by-a-test nil))
            (when (pos? (.size ^ByteArrayOutputStream (:buffer capture)))
              (send-buffer (:stream capture) (:buffer capture) (:original capture))))
          @captures)))

(defn- writer-to [^ByteArrayOutputStream buffer stream original]
  (let [writer (OutputStreamWriter. buffer "UTF-8")]
    (swap! captures conj {:stream stream :buffer buffer :writer writer :original original})
    (if (= :stderr stream) (java.io.PrintWriter. writer true) writer)))

(defn- capture [stream writer-var original]
  (let [buffer (ByteArrayOutputStream.)]
    (alter-var-root writer-var (constantly (writer-to buffer stream original)))
    (PrintStream. buffer true "UTF-8")))

(defn with-output
  "Collects only what `f` prints, where the process and its streams are not ours."
  [f]
  (reset! captures [])
  (reset! printer nil)
  (binding [*out* (writer-to (ByteArrayOutputStream.) :stdout nil)
            *err* (writer-to (ByteArrayOutputStream.) :stderr nil)]
    (f)))

(defn capture-output
  "Collects what any thread prints, from Clojure or from Java."
  []
  (when (empty? @captures)
    (System/setOut (capture :stdout #'*out* System/out))
    (System/setErr (capture :stderr #'*err* System/err))))

(defn stream-output
  "Keeps sending output, so that a test which hangs or crashes has been heard."
  []
  (doto (Thread. ^Runnable (fn [] (Thread/sleep 25) (send-output) (recur)) "verdikt-output")
    (.setDaemon true)
    (.start)))

(defn release-output
  "Gives the streams back, for what is printed as the process ends."
  []
  (send-output)
  (when-some [[out err] (seq (keep :original @captures))]
    (System/setOut out)
    (System/setErr err)
    (alter-var-root #'*out* (constantly (OutputStreamWriter. ^PrintStream out "UTF-8")))
    (alter-var-root #'*err* (constantly (java.io.PrintWriter. ^PrintStream err true)))))
