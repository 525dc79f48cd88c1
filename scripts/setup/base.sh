. scripts/tools.sh

debian hyperfine jq parallel procps shellcheck time
pypi lint ruff==0.14.0 mypy==1.18.2
