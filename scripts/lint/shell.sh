git ls-files -z '*.sh' scripts/each .ci/run | xargs -0 shellcheck --shell=bash --external-sources
