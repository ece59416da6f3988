# shellcheck shell=bash
# Fetches the distribution's source packages, which have its security patches, into $work.

have apt-get || die "the static build takes libraries from source packages; run it on Debian or Ubuntu"
need static

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Copies the machine's repositories as source repositories, so that its own apt stays untouched.
derive_sources() {
    local file
    mkdir -p "$work/sources" "$work/lists/partial"
    shopt -s nullglob
    for file in /etc/apt/*.list /etc/apt/sources.list.d/*.{list,sources}; do
        sed -E -e '/^\s*deb-src\s/d' -e 's/^\s*deb\s/deb-src /' -e 's/^Types:.*/Types: deb-src/' \
            "$file" >"$work/sources/${file//\//_}"
    done
}

private_apt_get() {
    (cd "$work" && apt-get -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources" \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" "$@")
}

# fetch_source PACKAGE
fetch_source() {
    derive_sources
    quietly private_apt_get update || say "going on with the repositories that answered"
    quietly private_apt_get source "$1" || die "the repositories did not serve the source of $1; try later"
}
