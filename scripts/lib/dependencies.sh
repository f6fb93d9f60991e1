# shellcheck shell=bash
# Functions that find a dependency, and install it only when it is missing. Source this file from
# the top of the checkout.

oldest_postgres=15

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need_program PROGRAM PACKAGE...
need_program() {
    command -v "$1" >/dev/null || scripts/lib/apt-install "${@:2}"
}

# Whether this pg_config belongs to a supported server with its headers.
can_build_for() {
    local version
    version=$("$1" --version 2>/dev/null) && [[ $version =~ [0-9]+ ]] &&
        ((BASH_REMATCH[0] >= oldest_postgres)) &&
        [[ -x $("$1" --bindir)/postgres && -f $("$1" --includedir-server)/postgres.h ]]
}

# Export PG_CONFIG: the caller's, or else the one on the path, or else the distribution's.
need_postgres() {
    export PG_CONFIG=${PG_CONFIG:-pg_config}
    can_build_for "$PG_CONFIG" && return
    [[ $PG_CONFIG == pg_config ]] ||
        die "$PG_CONFIG is not of a PostgreSQL $oldest_postgres or later with server and headers"

    scripts/lib/apt-install postgresql-common
    local major
    major=$(/usr/share/postgresql-common/supported-versions 2>/dev/null | tail -n 1)
    ((major >= oldest_postgres)) ||
        die "this system offers PostgreSQL $major, and gpuagg needs $oldest_postgres or later:" \
            "add a newer one with /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh"
    scripts/lib/apt-install "postgresql-$major" "postgresql-server-dev-$major"
    PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
}

# need_python MODULE...: set PYTHON to an interpreter that has these modules.
need_python() {
    local candidate IFS=,
    for candidate in "${PYTHON:-python3}" /usr/bin/python3; do
        if "$candidate" -c "import $*" 2>/dev/null; then
            PYTHON=$(command -v "$candidate")
            return
        fi
    done
    scripts/lib/apt-install "${@/#/python3-}"
    PYTHON=/usr/bin/python3
}

# need_pip_tools NAME REQUIREMENT...: put tools that Debian lacks in build/NAME, and on the path.
need_pip_tools() {
    local venv=$PWD/build/$1
    shift
    if [[ $(cat "$venv/requirements" 2>/dev/null) != "$*" ]]; then
        scripts/lib/apt-install python3-venv
        echo "Installing with pip, in $venv: $*"
        /usr/bin/python3 -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet "$@"
        echo "$*" >"$venv/requirements"
    fi
    PATH=$venv/bin:$PATH
}
