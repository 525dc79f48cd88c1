. scripts/tools.sh

npm_packages javascript jest@30.5.2 vitest@4.1.12 @vitest/coverage-v8@4.1.12 pnpm@10.18.3 \
  eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript@5.9.3 @types/node@20.19.43
