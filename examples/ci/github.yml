# .github/workflows/test.yml. Set the repository variable VERDIKT_GIT to where verdikt's source is.
name: test
on: [push, pull_request]

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$VERDIKT_GIT" verdikt
        env:
          VERDIKT_GIT: ${{ vars.VERDIKT_GIT }}
      # For Clojure: compiled code, which verdikt checks by content. Any earlier entry is of use.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/verdikt
            ~/.m2/repository
            ~/.gitlibs
          key: verdikt-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: verdikt-${{ matrix.shard }}-
      - run: verdikt --shard "$SHARD/$SHARDS" --retries 1 --out "events=shard-$SHARD.jsonl"
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
      - run: verdikt stop --wait
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.jsonl

  verdict:
    needs: shard
    # A shard that failed or left no file must turn this job red, not skip it.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$VERDIKT_GIT" verdikt
        env:
          VERDIKT_GIT: ${{ vars.VERDIKT_GIT }}
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - run: verdikt merge shard-*.jsonl --format github --out html=report.html --out events=run.jsonl
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            report.html
            run.jsonl
