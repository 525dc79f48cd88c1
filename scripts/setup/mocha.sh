. scripts/tools.sh

npm_packages mocha mocha@12.0.3 chai@6.3.0 tsx@4.23.18
