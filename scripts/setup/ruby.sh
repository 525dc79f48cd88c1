. scripts/tools.sh

debian bundler rubocop ruby-rspec ruby-simplecov
