(ns verdikt.cache.interpreted
  "Clojure interprets a top-level form that starts with `def`, `def-impl` or the like. This writes a class for it."
  (:import (clojure.asm Opcodes Type)
           (clojure.asm.commons GeneratorAdapter Method)
           (clojure.lang AFn ArraySeq Compiler Compiler$C Compiler$ObjExpr Cons IObj IPersistentMap
                         IPersistentVector LazySeq PersistentArrayMap PersistentHashMap PersistentHashSet
                         PersistentList PersistentVector$ChunkedSeq RT Symbol Var)
           (java.lang.reflect Executable Field InvocationTargetException Modifier)))

(def ^:private find-method
  (memoize (fn [^Class owner method arity]
             (some (fn [^java.lang.reflect.Method one]
                     (when (and (= method (.getName one)) (= arity (.getParameterCount one))) (doto one (.setAccessible true))))
                   (.getDeclaredMethods owner)))))

(defn invoke
  "Calls a method of the compiler that is not public."
  [owner method target & arguments]
  (try (.invoke ^java.lang.reflect.Method (find-method owner method (count arguments)) target (object-array arguments))
       (catch InvocationTargetException thrown (throw (.getCause thrown)))))

(defn- field ^Field [owner field-name]
  (doto (.getDeclaredField (class owner) field-name) (.setAccessible true)))

(def expr-class (Class/forName "clojure.lang.Compiler$Expr"))

(defn- part-of [expr field-name]
  (try (.get (field expr field-name) expr) (catch NoSuchFieldException _ nil)))

(defn- kind? [kind expr]
  (= kind (some-> expr class .getSimpleName)))

(defn write-class
  "One whose `invoke` does what interpreting the expression does, in the same order."
  [class-name expr]
  (let [internal (.replace ^String class-name "." "/")
        part (partial part-of expr)
        owner (Compiler$ObjExpr. nil)
        writer (doto (Compiler/classWriter)
                 (.visit Opcodes/V1_8 Opcodes/ACC_PUBLIC internal nil "clojure/lang/AFn" nil))
        method (fn [access signature body]
                 (doto (GeneratorAdapter. (int access) (Method/getMethod ^String signature) nil nil writer)
                   .visitCode body .returnValue .endMethod))
        emit (fn [value code] (invoke expr-class "emit" value Compiler$C/EXPRESSION owner code))
        set-on-var (fn [^GeneratorAdapter code value type signature]
                     (.dup code)
                     (emit value code)
                     (.checkCast code (Type/getType ^Class type))
                     (.invokeVirtual code (Type/getType Var) (Method/getMethod ^String signature)))
        emit-def (fn [^GeneratorAdapter code]
                   (.emitVar owner code (part "var"))
                   (when (part "initProvided") (set-on-var code (part "init") Object "void bindRoot(Object)"))
                   (when (part "meta") (set-on-var code (part "meta") IPersistentMap "void setMeta(clojure.lang.IPersistentMap)"))
                   (.push code (boolean (part "isDynamic")))
                   (.invokeVirtual code (Type/getType Var) (Method/getMethod "clojure.lang.Var setDynamic(boolean)")))]
    (doseq [[field-name value] {"objtype" (Type/getObjectType internal) "internalName" internal "keywords" @Compiler/KEYWORDS
                                "vars" @Compiler/VARS "constants" @Compiler/CONSTANTS}]
      (.set (field owner field-name) owner value))
    (method Opcodes/ACC_PUBLIC "void <init>()"
            #(doto ^GeneratorAdapter % .loadThis (.invokeConstructor (Type/getType AFn) (Method/getMethod "void <init>()"))))
    (method Opcodes/ACC_PUBLIC "Object invoke()" (if (kind? "DefExpr" expr) emit-def (partial emit expr)))
    (method Opcodes/ACC_STATIC "void <clinit>()" #(invoke Compiler$ObjExpr "emitConstants" owner %))
    (doseq [id (.get (field owner "usedConstants") owner)
            :let [about #(invoke Compiler$ObjExpr % owner (int id))]]
      (.visitField writer (+ Opcodes/ACC_STATIC Opcodes/ACC_FINAL) (about "constantName") (str (about "constantType")) nil nil))
    (.toByteArray writer)))

(defn- fields-of [x]
  (for [^Field one (.getDeclaredFields (class x)) :when (not (Modifier/isStatic (.getModifiers one)))]
    (doto one (.setAccessible true))))

(defn- interpreted-parts
  "An expression and those within it, short of the bodies of functions."
  [expr]
  (let [values (fn [x] (map #(.get ^Field % x) (fields-of x)))]
    (tree-seq #(not (instance? Compiler$ObjExpr %))
              (fn [x] (filter #(instance? expr-class %) (mapcat #(if (vector? %) % [%]) (values x))))
              expr)))

(defn- narrows?
  "Whether a call converts a number. The interpreter drops the bits that do not fit, and compiled code throws."
  [expr]
  (when-some [^Executable target (or (part-of expr "method") (part-of expr "ctor"))]
    (some true? (map (fn [^Class wanted given]
                       (and (.isPrimitive wanted) (not= wanted (invoke Compiler "maybePrimitiveType" nil given))))
                     (.getParameterTypes target) (part-of expr "args")))))

(defn- literal?
  "Whether a class can make this value again. It would turn a sorted map into a plain one, a seq into a list, or a float
  into a double."
  [x]
  (and (if (map? x)
         (instance? (if (<= (count x) 8) PersistentArrayMap PersistentHashMap) x)
         (or (nil? x) (list? x) (vector? x)
             (some #(instance? % x) [Boolean Character String Long Integer Double BigDecimal clojure.lang.BigInt
                                     clojure.lang.Ratio clojure.lang.Named PersistentHashSet java.util.regex.Pattern
                                     Class Var])))
       (or (not (instance? IObj x)) (literal? (meta x)))
       (or (not (coll? x)) (every? literal? x))))

(defn- inexact? [expr]
  (and (kind? "ConstantExpr" expr) (not (literal? (part-of expr "v")))))

(defn- recipe
  "A form that makes a constant with the seqs that it has."
  [x]
  (let [items #(mapv recipe %)
        bare (condp instance? (when-not (literal? x) x)
               PersistentVector$ChunkedSeq `(. RT seq ~(items x))
               ArraySeq `(. RT seq (. RT toArray ~(items x)))
               Cons `(new Cons ~(recipe (first x)) ~(recipe (rest x)))
               LazySeq `(concat ~(items x))
               PersistentList `(. PersistentList create ~(items x))
               IPersistentVector (items x)
               PersistentArrayMap `(new PersistentArrayMap (. RT toArray ~(items (mapcat identity x))))
               PersistentHashMap `(. PersistentHashMap create (. RT toArray ~(items (mapcat identity x))))
               PersistentHashSet `(. PersistentHashSet create (. RT toArray ~(items x)))
               Symbol `(quote ~(with-meta x nil))
               nil)]
    (cond (nil? bare) `(quote ~x)
          (meta x) `(with-meta ~bare ~(recipe (meta x)))
          :else bare)))

(defn keep-seqs!
  "Puts recipes in the place of the constants that are no literals. The :arglists of a defn are a seq, for one."
  [expr]
  (let [exact #(if (inexact? %) (Compiler/analyze Compiler$C/EXPRESSION (recipe (part-of % "v"))) %)]
    (doseq [part (vec (interpreted-parts expr)) :when (not (instance? Compiler$ObjExpr part))
            ^Field one (fields-of part) :let [value (.get one part)]
            :when (and (not (kind? "ConstantExpr" part)) (some inexact? (if (vector? value) value [value])))]
      (.set one part (if (vector? value) (mapv exact value) (exact value))))))

(defn compiles-alike?
  "Whether the class would give what interpreting does."
  [expr]
  (let [parts (interpreted-parts expr)]
    (and (not-any? narrows? parts) (not-any? inexact? parts))))
