# shellcheck shell=bash
# Python, for the benchmarks, an example, the tests' SMTP server and their linters.

# Sets `python` to the interpreter's name.
need_python() { need python find_python apt=python3-venv apt_version=3.11 brew=python@3.13 conda=python=3.13; }

# Debian packages ensurepip separately, and a venv cannot be made without it.
find_python() {
  for python in python3 python3.13; do
    reports_version 3.11 "$python" -c 'import ensurepip, sys; print(sys.version)' && return
  done
  return 1
}

# make_venv FOLDER REQUIREMENTS
make_venv() {
  need_python
  say "Installing the Python packages of $2 into $1"
  "$python" -m venv "$1" && "$1/bin/pip" install -q -r "$2"
}

# need_venv FOLDER REQUIREMENTS: makes it only when the requirements have changed.
need_venv() { when_changed "$1/.sum" "$(cksum <"$2")" make_venv "$1" "$2"; }
