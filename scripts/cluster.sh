#!/usr/bin/env bash
# cluster.sh [PORT] runs a cluster until Ctrl-C. cluster.sh test [PYTEST_ARG...] tests one.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python unit cluster
scripts/install-runtimes.sh seaweedfs
need_venv
configure build -DPYRO_TESTS=ON
if [[ ${1-} == test ]]; then
    compile build pyrometer unit_query unit_store
    # These mostly wait.
    exec "$VENV/bin/python" -m pytest -n 4 --dist worksteal tests/cluster "${@:2}"
fi
compile build pyrometer >&2
PYTHONPATH=tests exec "$VENV/bin/python" scripts/cluster.py "$@"
