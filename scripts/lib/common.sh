# shellcheck shell=bash
# What every script shares: the two folders, messages, version checks and steps that run once.
# The scripts also run on macOS's bash 3.2: no associative arrays, no mapfile, no empty "${array[@]}".

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # Read by the files that source this one.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/backroom

# Standard output belongs to the program that a script runs.
say() { printf '==> %s\n' "$*" >&2; }

# die CAUSE [LINE...]: the further lines give the cure.
die() {
  printf 'error: %s\n' "$1" >&2
  shift
  [[ $# == 0 ]] || printf '  %s\n' "$@" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

in_root() { (cd "$root" && "$@"); }

# reports_version MAJOR.MINOR COMMAND...: whether the first number that COMMAND prints is at least that.
reports_version() {
  local major=${1%.*} minor=${1#*.} text number='([0-9]+)(\.([0-9]+))?'
  shift
  text=$("$@" 2>/dev/null) && [[ $text =~ $number ]] || return 1
  ((BASH_REMATCH[1] > major || (BASH_REMATCH[1] == major && ${BASH_REMATCH[3]:-0} >= minor)))
}

# fingerprint FOLDER PATH...: a checksum of the files at or under each PATH in FOLDER.
fingerprint() { (cd "$1" && shift && find "$@" -type f -exec cksum {} + | sort | cksum); }

# when_changed STAMP FINGERPRINT COMMAND...: runs COMMAND unless it last succeeded with this fingerprint.
when_changed() {
  local stamp=$1 sum=$2
  shift 2
  [[ $(cat "$stamp" 2>/dev/null) != "$sum" ]] || return 0
  rm -f "$stamp"
  "$@" >&2 && echo "$sum" >"$stamp"
}
