# shellcheck shell=bash
# Runs one command beside the rest of a job. The job's end, for whatever reason, also ends it.

# meanwhile COMMAND... starts the command, and holds its output back.
meanwhile() {
    meanwhile_log=$(mktemp)
    # With a process group of its own, its children can be ended too.
    set -m
    "$@" </dev/null >"$meanwhile_log" 2>&1 &
    meanwhile_pid=$!
    set +m
    trap 'kill -- -"$meanwhile_pid" 2>/dev/null || true; rm -f "$meanwhile_log"' EXIT
}

# rejoin waits for the command, prints its output and returns its status.
rejoin() {
    local status=0
    wait "$meanwhile_pid" || status=$?
    trap - EXIT
    cat "$meanwhile_log"
    rm "$meanwhile_log"
    return "$status"
}
