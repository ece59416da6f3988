#!/usr/bin/env bash
# demo.sh [PORT] builds, then runs the demo.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build demo
scripts/build.sh >&2
# A background job starts with SIGINT ignored, and bash could then not trap it.
exec env --default-signal=INT examples/demo.sh build "$@"
