rubocop --cache false --config scripts/lint/rubocop.yml --format quiet crates/frameworks/ruby/probe
