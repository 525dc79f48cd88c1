actionlint examples/ci/github.yml
