# Sourced by the slow checks. They expect `python` to have this project and its `dev` extra.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Without it, the test for sockets would be skipped.
if [ "$(uname)" = Linux ] && ! command -v strace >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq strace
fi

# Makes an empty environment, with its commands in $bin.
new_environment() {
    python -m venv "$scratch/environment"
    bin=$scratch/environment/bin
    [ -d "$bin" ] || bin=$scratch/environment/Scripts
}

fresh_pip() {
    "$bin/python" -m pip --quiet --disable-pip-version-check "$@"
}

test_commands_in() {
    PII_TEST_COMMANDS=$1 python -m pytest -q tests/embedding/test_commands.py
}
