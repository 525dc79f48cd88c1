. scripts/tools.sh

conda bats bats-core=1.13
