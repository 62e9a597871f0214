# shellcheck shell=bash disable=SC2154
# A Windows Python under Wine, with the project's dependencies. scripts/prove-windows sources it.

windows_python=$proof_cache/windows-python
export WINEPREFIX=$proof_cache/wine WINEARCH=win64 WINEDEBUG=-all LC_ALL=C.UTF-8
# Wine's own C runtime lacks functions that NumPy calls. The rest stops Wine from offering to
# download Mono and Gecko, and from adding entries to the Linux menu.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe='

# Python under Wine cannot use standard streams that are files, so they are made pipes.
windows() { true | wine "$@" 2>&1 | cat; }

make_windows_python() {
    local requirements state
    mapfile -t requirements < <("$python" -c 'import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
print(*project["dependencies"], *project["optional-dependencies"]["bundle"], sep="\n")')
    # Later versions of Qt and safetensors need DLLs that Wine lacks. pip judges markers by the
    # system that it runs on, so PyInstaller's dependencies on Windows are named too.
    requirements+=(PySide6-Essentials==6.9.3 safetensors==0.4.2 pefile pywin32-ctypes)
    state=$(cat constraints.txt - <<<"${requirements[*]}" | cksum)
    ! grep -qsxF "$state" "$windows_python/installed" || return 0

    command -v micromamba >/dev/null || fail "micromamba is needed, to fetch a Windows Python."
    rm -rf "$windows_python"
    micromamba create --quiet --yes --prefix "$windows_python" --platform win-64 \
        --override-channels --channel conda-forge python=3.11 ucrt
    # micromamba puts pure Python packages in lib, which Windows cannot tell from Lib.
    rm -rf "${windows_python:?}/lib"
    grep -viE '^(pyside6|shiboken6|safetensors)' constraints.txt >"$windows_python/constraints.txt"
    "$python" -m pip install --quiet --no-warn-conflicts --no-compile --only-binary :all: \
        --platform win_amd64 --python-version 3.11 --target "$windows_python/Lib/site-packages" \
        --constraint "$windows_python/constraints.txt" "${requirements[@]}"
    echo "$state" >"$windows_python/installed"
}

# A new Windows each time, so that nothing is left of an earlier installation.
make_wine_prefix() {
    rm -rf "$WINEPREFIX"
    wine wineboot --init >/dev/null 2>&1
    wine winecfg -v win10 >/dev/null 2>&1
    wineserver --wait
    cp "$windows_python/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32"
}
