# .gitlab-ci.yml, for an image that has verdikt and the project's tools.
stages: [test, verdict]

shard:
  stage: test
  parallel: 4
  # For Clojure: compiled code, which verdikt checks by content.
  variables:
    VERDIKT_CACHE_DIR: $CI_PROJECT_DIR/.cache/verdikt
  cache:
    key: verdikt-$CI_NODE_INDEX
    paths: [.cache/verdikt]
  script:
    - verdikt --shard auto --retries 1 --out "events=shard-$CI_NODE_INDEX.jsonl"
    - verdikt stop --wait
  artifacts:
    when: always
    paths: ["shard-*.jsonl"]

verdict:
  stage: verdict
  # A shard that failed or left no file must turn this job red, not skip it.
  when: always
  script:
    - verdikt merge shard-*.jsonl --out junit=report.xml --out html=report.html --out events=run.jsonl
  artifacts:
    when: always
    paths: [report.html, run.jsonl]
    reports:
      junit: report.xml
