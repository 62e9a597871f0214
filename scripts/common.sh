# shellcheck shell=bash disable=SC2034
# What the shell scripts share. They source it.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case $OSTYPE in
    msys* | cygwin*) venv_programs=$checkout/.venv/Scripts ;;
    *) venv_programs=$checkout/.venv/bin ;;
esac
python=$venv_programs/python
proof_cache=${XDG_CACHE_HOME:-$HOME/.cache}/ilsvrc-inspector-proofs

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

fail() {
    echo "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "Run this as root, then try again: $*" >&2
        return 1
    fi
}

# Installs those of the named Debian packages that are missing. Other systems are left alone.
need_packages() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || return 0
    local installed package missing=()
    # Provides counts too: libglib2.0-0, for one, is libglib2.0-0t64 on newer systems.
    installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides},\n' |
        grep '^installed' | tr ' ,' '\n')
    for package in "$@"; do
        grep -qxF "$package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing system packages with apt-get: ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}
