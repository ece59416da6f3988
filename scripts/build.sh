#!/usr/bin/env bash
# Builds the binary, the library and the example service in build/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build
configure build
compile build
