. scripts/tools.sh

# The peers of the parsing benchmark.
debian gotestsum libxml2-utils
npm_packages tap-parser tap-parser@18.0.0
