#!/usr/bin/env bash
# demo.sh BUILD_FOLDER [PORT] runs a throwaway server and profiles the shop into it, until Ctrl-C.
set -euo pipefail

build=$1
port=${2-4040}
work=$(mktemp -d)
server='' profiler=''
export no_proxy=127.0.0.1

die() {
    echo "demo: $*" >&2
    exit 1
}

alive() {
    kill -0 "$1" 2>/dev/null
}

# The profiler goes first, as it has a last profile to upload. Both run in sessions of their own
# so that Ctrl-C does not reach them out of order.
stop() {
    trap '' INT TERM HUP
    for pid in $profiler $server; do
        kill "$pid" 2>/dev/null && { wait "$pid" || true; }
    done
    rm -rf "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# start_server PORT sets $url, or fails if the server does.
start_server() {
    : >"$work/log"
    setsid "$build/pyrometer" server --api-bind-addr "127.0.0.1:$1" --storage-path "$work/data" \
        2>>"$work/log" &
    server=$!
    until [[ $(<"$work/log") =~ listening\ on\ (http://[0-9.:]+) ]]; do
        alive "$server" || return 1
        sleep 0.1
    done
    url=${BASH_REMATCH[1]}
}

has_profiles() {
    local reply
    reply=$(curl --silent --max-time 10 --header 'Content-Type: application/json' \
        --data "{\"name\": \"service_name\", \"start\": 1, \"end\": $((EPOCHSECONDS + 60))000}" \
        "$url/querier.v1.QuerierService/LabelValues") && [[ $reply == *'"shop"'* ]]
}

pause_and_check() {
    sleep 0.2
    alive "$server" || die "the server stopped: $(tail -n 1 "$work/log")"
    alive "$profiler" || die "the shop could not be profiled; the reason is above"
}

[[ $port =~ ^[0-9]{1,5}$ ]] || die "\"$port\" is not a port; give a number such as 4040"
start_server "$port" || start_server 0 || die "the server did not start: $(<"$work/log")"

setsid "$build/pyrometer" exec --application-name shop --server-address "$url" \
    --upload-interval 2s "$build/examples/shop" &
profiler=$!

until has_profiles; do
    pause_and_check
done
echo "The shop's flame graph is at $url (Ctrl-C stops the demo)"
while true; do
    pause_and_check
done
