# A Python wheel for this platform, which puts the binaries among an environment's scripts.
. scripts/packages.sh
. scripts/tools.sh

pypi maturin maturin==1.17.3
"$tools/maturin/bin/maturin" build --quiet --locked --bindings bin --profile "$profile" --out "$out"
