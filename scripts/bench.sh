#!/usr/bin/env bash
# bench.sh [ARG...] builds, then runs the benchmarks.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python unit workloads interpreters bench
need_venv
configure build -DPYRO_TESTS=ON >&2
compile build >&2
PYTHONPATH=tests exec "$VENV/bin/python" bench/run.py "$@"
