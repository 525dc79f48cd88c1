. scripts/tools.sh

go_toolchain
# Listing fetches the modules that Ginkgo's tests import, and builds nothing.
go -C crates/frameworks/go/conformance/ginkgo/project list -deps -test . >/dev/null
