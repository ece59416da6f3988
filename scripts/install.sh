#!/usr/bin/env bash
# install.sh GROUP... installs what is missing from those groups of packages.txt, or lists it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

proves() {
    local subject=${1#*:}
    case $1 in
    run:*) have "$subject" ;;
    pc:*) pkg-config --exists "$subject" ;;
    h:*) cc -E -include "$subject" -x c /dev/null ;;
    py:*) python3 -c "import $subject" ;;
    file:*) compgen -G "$subject" ;;
    *) return 1 ;;
    esac >/dev/null 2>&1
}

# is_present PACKAGE[|OTHER...] PROOF...
is_present() {
    local choices=$1 proof name
    shift
    for proof in "$@"; do
        proves "$proof" && return
    done
    for name in ${choices//|/ }; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] && return
    done
    return 1
}

list_missing() {
    local line
    packages_of "$@" | while read -ra line; do
        is_present "${line[@]}" || echo "${line[0]}"
    done | sort -u
}

first_available() {
    local name
    for name in ${1//|/ }; do
        [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]] && break
    done
    echo "$name"
}

# Asks for a password only when there is a terminal to ask on.
can_sudo() {
    have sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    quietly "${command[@]}" </dev/null
}

mapfile -t missing < <(list_missing "$@")
((${#missing[@]})) || exit 0

have apt-get || die "install your system's equivalents of these Debian packages: ${missing[*]}"
((EUID == 0)) || can_sudo || die "have root install these packages (of A|B, either): ${missing[*]}"

# One unreachable repository fails the update, though the others may have all we need.
apt_get update || say "going on with the package lists at hand"
packages=()
for choices in "${missing[@]}"; do
    packages+=("$(first_available "$choices")")
done
say "installing ${packages[*]}"
apt_get install -y --no-install-recommends "${packages[@]}"
