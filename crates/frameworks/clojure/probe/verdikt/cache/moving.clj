(ns verdikt.cache.moving
  "Lets a cached form serve on another line, as when an edit above it has added one.

  The form is compiled a second time, far down its file, so that its line numbers stand out from all other numbers.
  If that changes nothing else in the code, those classes are kept with the offsets of the line numbers."
  (:require [clojure.string :as string]
            [verdikt.early.hooks :as hooks])
  (:import (clojure.asm MethodVisitor Opcodes)
           (clojure.lang RT)))

(def far-line
  "Each number from here to 32,767 takes two bytes in a class."
  20000)

(defn- renumbered
  "`change` is given each line number and each short integer of a class."
  [bytes change]
  (hooks/rewrite bytes (fn [^MethodVisitor code & _]
                         (proxy [MethodVisitor] [hooks/api code]
                           (visitLineNumber [line label] (.visitLineNumber code (change line) label))
                           (visitIntInsn [opcode n] (.visitIntInsn code opcode (if (= Opcodes/SIPUSH opcode) (change n) n)))))))

(defn- without-ids
  "Drops the numbers of the names that have been generated lately. Any other may have been made from a line."
  [text last-id]
  (string/replace text #"\d{8,9}" #(if (< (- last-id 100000) (Long/parseLong %) last-id) "" %)))

(defn- contents
  "The constants, lines, cases and calls of some classes. The order of their code varies from one compiling to the next,
  and so do the numbers in generated names."
  [classes change last-id]
  (let [found (java.util.HashSet.)
        add #(.add found (if (string? %) (without-ids % last-id) %))
        add-int #(add [:int (change %)])]
    (doseq [[_ bytes] classes]
      (hooks/rewrite bytes (fn [& _]
                             (proxy [MethodVisitor] [hooks/api]
                               (visitLineNumber [line _] (add [:line (change line)]))
                               (visitIntInsn [_ n] (add-int (long n)))
                               (visitInsn [opcode] (if (<= Opcodes/ICONST_M1 opcode Opcodes/ICONST_5)
                                                     (add-int (- opcode Opcodes/ICONST_0))
                                                     (add [:instruction opcode])))
                               (visitLdcInsn [value] (add (str (class value) value)))
                               (visitTableSwitchInsn [low high _ _] (add [:cases low high]))
                               (visitLookupSwitchInsn [_ cases _] (add (into [:cases] cases)))
                               ;; How many constants a class has depends on whether two small numbers are equal.
                               (visitFieldInsn [_ owner field _] (add (str owner "." (string/replace field #"^const__\d+" ""))))
                               (visitMethodInsn [_ owner method _ _] (add (str owner "." method)))))))
    found))

(defn patterns
  "Each of the `far` classes as its name, its bytes with lines that count from 0, and their offsets. Nil if they differ
  in more than their lines from the `near` ones, of the same form at its true line."
  [near far line line-count]
  (let [last-id (RT/nextID)
        for-lines (fn [f] #(long (if (<= far-line % (+ far-line line-count)) (f %) %)))
        pattern (fn [[class-name bytes]]
                  (let [^bytes same (renumbered bytes (for-lines #(- % far-line)))
                        ^bytes other (renumbered bytes (for-lines #(+ 256 (- % far-line))))]
                    [class-name same (loop [at 0, found []]
                                       (cond (== at (alength same)) found
                                             (== (aget same at) (aget other at)) (recur (inc at) found)
                                             :else (recur (inc at) (conj found at))))]))]
    (when (and (< line-count 10000)
               (= (contents near long last-id) (contents far (for-lines #(+ line (- % far-line))) last-id)))
      (mapv pattern far))))
