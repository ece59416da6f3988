#!/usr/bin/env bash
# layouts.sh LANGUAGE INCLUDE_DIR... [OPTION...] adds a row to an interpreter's table of layouts.
caller=$PWD
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python
cd "$caller"
exec python3 "$ROOT/scripts/layouts/generate.py" "$@"
