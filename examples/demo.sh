#!/usr/bin/env bash
# demo.sh BUILD_FOLDER [PORT [SECONDS]] runs a throwaway server and profiles three services into it,
# until Ctrl-C. After SECONDS the shop gets a deploy that is slow in one region.
set -euo pipefail

build=$1
port=${2-4040}
work=$(mktemp -d)
seconds=${3-20}
server=''
declare -A profilers
export no_proxy=127.0.0.1

die() {
    echo "demo: $*" >&2
    exit 1
}

alive() {
    kill -0 "$1" 2>/dev/null
}

end() {
    local pid
    kill "$@" 2>/dev/null || true
    for pid; do
        wait "$pid" || true
    done
}

# The profilers go first, as they have a last profile to upload. All run in sessions of their own
# so that Ctrl-C does not reach them out of order.
stop() {
    trap '' INT TERM HUP
    end "${profilers[@]}"
    [[ -z $server ]] || end "$server"
    rm -rf "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# start_server PORT sets $url, or fails if the server does.
start_server() {
    : >"$work/log"
    setsid "$build/pyrometer" server --api-bind-addr "127.0.0.1:$1" --storage-path "$work/data" \
        --source-dir "$(dirname "$0")" 2>>"$work/log" &
    server=$!
    until [[ $(<"$work/log") =~ listening\ on\ (http://[0-9.:]+) ]]; do
        alive "$server" || return 1
        sleep 0.1
    done
    url=${BASH_REMATCH[1]}
}

# start_service NAME REGION VERSION REQUESTS_PER_SECOND [FEATURE]
start_service() {
    setsid "$build/pyrometer" exec --application-name "$1" --server-address "$url" \
        --tag "region=$2" --tag "version=$3" --upload-interval 2s --sample-rate 500 \
        --log-level warn "$build/examples/shop" "$1" "${@:4}" &
    profilers[$1-$2]=$!
}

has_version() {
    local reply
    reply=$(curl --silent --max-time 10 --header 'Content-Type: application/json' \
        --data "{\"name\": \"version\", \"start\": 1, \"end\": $((EPOCHSECONDS + 60))000}" \
        "$url/querier.v1.QuerierService/LabelValues") && [[ $reply == *"\"$1\""* ]]
}

pause_and_check() {
    local pid
    sleep 0.2
    alive "$server" || die "the server stopped: $(tail -n 1 "$work/log")"
    for pid in "${profilers[@]}"; do
        alive "$pid" || die "a service could not be profiled; the reason is above"
    done
}

# run_version VERSION LINE... prints the lines once that has profiles, and lets it run for a while.
run_version() {
    until has_version "$1"; do
        pause_and_check
    done
    printf '%s\n' "${@:2}"
    local until=$((SECONDS + seconds))
    while ((SECONDS < until)); do
        pause_and_check
    done
}

[[ $port =~ ^[0-9]{1,5}$ ]] || die "\"$port\" is not a port; give a number such as 4040"
start_server "$port" || start_server 0 || die "the server did not start: $(<"$work/log")"

start_service shop eu-west 1.4.0 150
start_service shop us-east 1.4.0 150
start_service search eu-west 2.0.3 100
start_service login eu-west 0.9.1 15
run_version 1.4.0 "Three services are at $url/?page=services&from=now-5m (Ctrl-C stops the demo)"

end "${profilers[shop-eu-west]}" "${profilers[shop-us-east]}"
start_service shop eu-west 1.5.0 150 coupons
start_service shop us-east 1.5.0 150
run_version 1.5.0 "The shop's version 1.5.0 is being deployed."
echo "It got slower. Click the deploy's flag to see why: $url/?service=shop&from=now-5m"
while true; do
    pause_and_check
done
