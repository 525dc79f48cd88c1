export PATH=$PWD/.tools/javascript/node_modules/.bin:$PATH

eslint --config scripts/lint/eslint.config.cjs --max-warnings 0
tsc --project scripts/lint/tsconfig.json
