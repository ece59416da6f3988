#!/usr/bin/env bash
# format.sh [--check] formats the sources in place, or only says which would change.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python format
need_venv
sh ui/scripts/install.sh

# The UI's own files are its package's job.
prettier() {
    sources 'tests/*.js' | xargs -0r ui/node_modules/.bin/prettier --print-width 100 --log-level warn "$@"
}

if [[ ${1-} == --check ]]; then
    sources '*.[ch]' '*.cc' '*.cpp' '*.java' | xargs -0 clang-format --dry-run --Werror
    sources '*.rs' | xargs -0r rustfmt --edition 2021 --check
    # Its exit status says nothing about differences.
    difference=$(sources '*.go' | xargs -0r gofmt -d)
    [[ -z $difference ]] || die "$difference"
    "$VENV/bin/ruff" format --quiet --diff
    prettier --check
else
    sources '*.[ch]' '*.cc' '*.cpp' '*.java' | xargs -0 clang-format -i
    sources '*.rs' | xargs -0r rustfmt --edition 2021
    sources '*.go' | xargs -0r gofmt -w
    "$VENV/bin/ruff" format --quiet
    prettier --write
    npm --prefix ui --silent run format
fi
