. scripts/tools.sh

debian hyperfine jq parallel procps shellcheck time
pypi lint ruff==0.14.0 mypy==1.18.2
pypi schemas jsonschema==4.25.1 pyyaml==6.0.3
conda actionlint actionlint
