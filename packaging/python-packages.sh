#!/bin/sh
# usage: python-packages.sh VENV [GROUP]
# Creates the virtual environment, and installs one of pyproject.toml's dependency groups in it.
set -eu
venv=$1 group=${2:-}

# Two pips in one environment would undo each other's work.
mkdir -p "$venv"
exec 9<"$venv"
flock 9

# Few of the modules are ever imported, and Python compiles those itself where it may.
compile=$([ -n "${PYTHONDONTWRITEBYTECODE:-}" ] && echo --compile || echo --no-compile)
install() { "$venv/bin/pip" install --quiet "$compile" "$@"; }

if [ ! -e "$venv/.created" ]; then
    echo "Creating a virtual environment in $venv"
    python3 -m venv "$venv"
    install 'pip>=25.1' # the first with dependency groups
    touch "$venv/.created"
fi

if [ -n "$group" ] && ! cmp -s pyproject.toml "$venv/.group-$group"; then
    echo "Installing the Python packages of the group \"$group\" in $venv"
    install --group "$group" --progress-bar off --log "$venv/pip.log"
    sed -n 's/.*Successfully installed/Installed/p' "$venv/pip.log"
    rm "$venv/pip.log"
    cp pyproject.toml "$venv/.group-$group"
fi
