#!/bin/sh
# Installs the packages of package-lock.json, unless node_modules already holds exactly those.
set -eu
cd "$(dirname "$0")/.."

# Several build folders share this checkout, and `npm ci` begins by deleting node_modules.
exec 9<.
flock 9

installed=node_modules/.installed-lock.json
if ! cmp -s package-lock.json "$installed"; then
    npm ci --include=dev --ignore-scripts --loglevel=error
    cp package-lock.json "$installed"
fi
