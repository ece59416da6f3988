#!/usr/bin/env bash
# sdks.sh [PYTEST_ARG...] runs programs that use today's stock Pyroscope SDKs against the server.
# sdks.sh record [NAME...] makes the recordings in tests/recorded/ again.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1-} == record ]]; then
    need build sdks record
    # Profiles name the interpreter's files, which must not be in anyone's home.
    PYTHONPATH=tests exec /usr/bin/python3 -m sdks.record "${@:2}"
fi

need build python sdks
need_venv
configure build
compile build pyrometer
with_new_samples "$VENV/bin/python" -m pytest tests/sdks "$@"
