(ns verdikt.failure
  "Describes failed assertions and exceptions."
  (:require [clojure.string :as string]
            [clojure.test :as t]
            [verdikt.record :as record]
            [verdikt.value :as value])
  (:import (clojure.lang Compiler Compiler$CompilerException)))

(def ^:private source-of
  "The project's file that a class came from. The package of a type is its whole namespace."
  (memoize
   (fn [class-name file-name]
     (when (and file-name (not (re-find #"^verdikt\." class-name)))
       (let [folders (pop (string/split class-name #"\."))]
         (some (fn [folders] (record/project-file (string/join "/" (conj folders file-name))))
               [folders (vec (butlast folders))]))))))

(defn- frame [^StackTraceElement element]
  (let [class-name (.getClassName element)
        file-name (.getFileName element)
        clojure? (some->> file-name (re-find #"\.cljc?$"))
        source (when clojure? (source-of class-name file-name))]
    {:name (if clojure?
             (string/replace (Compiler/demunge class-name) #"--\d+" "")
             (str class-name "/" (.getMethodName element)))
     :class class-name
     :method (.getMethodName element)
     :file (or source file-name)
     :line (when (pos? (.getLineNumber element)) (.getLineNumber element))
     :project (some? source)}))

(defn- probe?
  "A trace ends where the probe called the project."
  [^StackTraceElement element]
  (re-find #"^verdikt\.(probe|kaocha)" (.getClassName element)))

(defn- chain [thrown]
  (take (:causes @record/limits) (take-while some? (iterate #(some-> ^Throwable % .getCause) thrown))))

(defn- message-of [thrown]
  (value/safely #(.getMessage ^Throwable %) thrown))

(defn- causes [thrown]
  (mapv (fn [^Throwable cause]
          {:class (.getName (class cause))
           :message (message-of cause)
           :data (some-> (ex-data cause) (value/pretty false))
           :stacktrace (mapv frame (take-while (complement probe?) (.getStackTrace cause)))})
        (chain thrown)))

(defn- place [frames]
  (some #(when (and (:project %) (:line %)) (select-keys % [:file :line])) frames))

(defn- headline
  "An ExceptionInfo's own toString prints its data without any bound."
  [thrown]
  (if-some [data (ex-data thrown)]
    (str (.getName (class thrown)) ": " (message-of thrown) " " (value/safely pr-str data))
    (value/safely str thrown)))

(defn- reported-place
  "A report names its file without the folder. It may also come from a library's code."
  [{:keys [file line]} test]
  (let [here (filter :project (map frame (.getStackTrace (Throwable.))))
        named (some #(when (and % file (.endsWith (str "/" %) (str "/" file))) %)
                    (concat (map :file here) [(:file test)]))]
    (if (and named (integer? line) (pos? line))
      {:file named :line line}
      (or (place here) (select-keys test [:file :line])))))

(defn- operands
  "The values that a failed (is (= …)) compared."
  [{:keys [expected actual]}]
  (let [starts? (fn [heads form] (and (list? form) (symbol? (first form)) (heads (first form))))
        call (when (starts? '#{not} actual) (second actual))]
    (when (and (seq? expected) (seq? call) ('#{= clojure.core/=} (first call)))
      (rest call))))

(defn- diffs [[expected & others]]
  (for [actual (take 4 others)
        :when (and (some #(and (% expected) (% actual)) [map? set? sequential?])
                   (value/small? [expected actual]))
        :let [[missing extra] (try ((record/lazily 'clojure.data/diff) expected actual) (catch Throwable _ nil))]
        :when (or missing extra)]
    [(value/pretty actual false) [(value/pretty missing false) (value/pretty extra false)]]))

(defn- comparison [report]
  (let [values (operands report)
        pair? (= 2 (count values))]
    (when (or (contains? report :expected) (contains? report :actual))
      {:expected (value/pretty (if (next values) (first values) (:expected report)) true)
       :actual (value/pretty (if pair? (second values) (:actual report)) true)
       :diffs (vec (diffs values))})))

(defn- error
  "The runner finds its place in its stack trace."
  [{:keys [actual expected message verdikt/fault verdikt/fixture]}]
  (merge {:error (headline actual) :causes (causes actual)}
         (cond
           fixture {:fault true :fixture true :message "Uncaught exception in test fixture"}
           (or fault (= "Uncaught exception, not in assertion." message)) {:fault true :message "Uncaught exception, not in assertion"}
           :else {:expected (value/pretty expected true)})))

(defn assertion
  "A failure or an error, from its report and the state of the open test."
  [kind report {:keys [test shrunk]}]
  (let [message (or (:message report) (some-> (:verdikt/printed report) string/trim not-empty))
        contexts (:contexts shrunk)
        described (merge {:message (some->> message (value/safely (if (string? message) identity pr-str)))}
                         (if (and (= :error kind) (instance? Throwable (:actual report)))
                           (error report)
                           (merge (reported-place report (or record/*test* test)) (comparison report))))]
    (cond-> described
      (and shrunk (= (seq contexts) (take-last (count contexts) t/*testing-contexts*)))
      (assoc :gen-input (value/pretty (:input shrunk) true) :seed (some-> (:seed shrunk) str)))))

(defn- compiler-place [thrown]
  (when (instance? Compiler$CompilerException thrown)
    (let [^Compiler$CompilerException error thrown]
      (when-some [file (record/project-file (.source error))]
        ;; The reader notices an unclosed form only at the end of the file.
        {:file file :line (or (some->> (.getCause error) str (re-find #"starting at line (\d+)") second Long/parseLong)
                              (max 1 (.line error)))}))))

(defn load-error
  "The compiler knows the place of a syntax error. Any other is where it was thrown."
  [ns-name thrown]
  (let [causes (causes thrown)
        root (last (chain thrown))
        compiled (some compiler-place (reverse (chain thrown)))
        thrown-at (place (take-while #(not (re-find #"^clojure\.lang\.Compiler$|^verdikt\.(?!refer)" (:class %))) (:stacktrace (peek causes))))]
    (merge {:problem :load
            :ns ns-name
            :message (str (or ns-name "the suite") " did not load: " (headline root))
            :causes causes}
           (or thrown-at compiled)
           (when (re-find #"resolve symbol: \uFEFF" (str (:message (peek causes))))
             {:line 1 :message (str ns-name " did not load: Clojure cannot read a file with a byte-order mark")}))))

(defn- exiting-frames
  "The stack of the thread that called System/exit, if that is why the JVM is ending."
  []
  (let [exit? (fn [^StackTraceElement element]
                (= ["java.lang.Runtime" "exit"] [(.getClassName element) (.getMethodName element)]))]
    (some #(when (some exit? %) (map frame %)) (vals (Thread/getAllStackTraces)))))

(defn exit-error [test]
  (when-some [frames (exiting-frames)]
    (merge (select-keys test [:ns :var :file :line])
           (place frames)
           {:message (str "System/exit was called in " (:ns test) "/" (:var test))})))

(defn exit-note
  "Outside a test, the runner already blames the namespace, but cannot tell where it happened."
  []
  (when-some [{:keys [file line]} (place (exiting-frames))]
    {:text (str "System/exit was called at " (string/replace-first file (str (System/getProperty "user.dir") "/") "") ":" line)}))
