# An npm package for this platform. npm links its commands to the binaries, so no Node.js starts in front of them.
. scripts/packages.sh

mkdir "$stage/bin"
cp "${binaries[@]}" "$stage/bin"
cp README.md "$stage"
cat >"$stage/package.json" <<END
{
  "name": "verdikt",
  "version": "$version",
  "description": "Run any project's tests and get one structured report",
  "os": ["$(node -p process.platform)"],
  "cpu": ["$(node -p process.arch)"],
  "directories": { "bin": "bin" }
}
END
npm pack --silent --pack-destination "$out" "$stage" >/dev/null
