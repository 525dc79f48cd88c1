. scripts/tools.sh

debian cmake g++ libgtest-dev make ninja-build
