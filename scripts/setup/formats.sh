. scripts/tools.sh

# The peers of the parsing benchmark.
debian libxml2-utils
npm_packages tap-parser tap-parser@18.0.0
go_toolchain
unless_done gotestsum env GOBIN="$tools/bin" go install gotest.tools/gotestsum@v1.13.0
