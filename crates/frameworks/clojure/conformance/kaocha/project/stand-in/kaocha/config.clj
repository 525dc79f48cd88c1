(ns kaocha.config)

(def normalize identity)
(def merge-config merge)

(defn apply-cli-opts [config options]
  (assoc config :kaocha/fail-fast? (:fail-fast options)))
