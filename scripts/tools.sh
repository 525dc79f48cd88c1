# Ways to install a tool, for the scripts in setup/. Each does nothing if the tool is there.

tools=$PWD/.tools
mkdir -p "$tools/bin"
export PATH=$tools/bin:$PATH

# prints PATTERN COMMAND...: whether the command's output matches. A program's name alone proves nothing.
prints() { grep -Eq "$1" <<<"$("${@:2}" 2>&1)"; }

# debian PACKAGE...
debian() {
  local missing=() sudo=() package
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q ' installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get -o DPkg::Lock::Timeout=300 update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda PROGRAM PACKAGE...: links PROGRAM from the conda-forge packages into .tools/bin.
conda() {
  local program=$1
  shift
  [ ! -x "$tools/bin/$program" ] || return 0
  micromamba create -y -q -p "$tools/conda/$program" -c conda-forge "$@" >/dev/null
  ln -sf "$tools/conda/$program/bin/$program" "$tools/bin/"
}

# Each installs its toolchain, unless the machine's is new enough.
go_toolchain() { prints '^go version go1\.(2[6-9]|[3-9][0-9])' go version || conda go go-nocgo=1.26; }
java_toolchain() { prints '^javac (1[7-9]|[2-9][0-9])' javac -version || debian default-jdk-headless; }

# unless_done NAME COMMAND...: runs the command once for each spelling of it.
unless_done() {
  local stamp=$tools/$1.done
  shift
  [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] || { "$@" && echo "$*" >"$stamp"; }
}

# in_copy_of FIXTURE COMMAND...: runs the command in a copy of a test fixture, and shows its output if it fails.
in_copy_of() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cp -R "tests/fixtures/$1" "$scratch/project" && cd "$scratch/project" || exit
  "${@:2}" >../log 2>&1 || { cat ../log >&2; exit 1; }
)

# pypi NAME REQUIREMENT...: installs into the virtualenv .tools/NAME.
pypi() {
  local name=$1
  shift
  [ -x "$tools/$name/bin/pip" ] || python3 -m venv "$tools/$name"
  unless_done "$name" "$tools/$name/bin/pip" install -q --disable-pip-version-check "$@"
}

# npm_packages NAME PACKAGE...: installs into .tools/NAME/node_modules.
npm_packages() {
  local name=$1
  shift
  mkdir -p "$tools/$name"
  unless_done "$name" npm install --prefix "$tools/$name" --no-audit --no-fund --loglevel=error "$@"
}
