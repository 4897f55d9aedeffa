# shellcheck shell=bash
# Installing a missing tool with apt, Homebrew or conda-forge, or saying what to type when none can.

# need NAME CHECK [apt=PACKAGES] [apt_version=MAJOR.MINOR] [brew=ARGUMENTS] [conda=PACKAGES]
# Tries each route in turn until the function CHECK passes, and exits if it never does.
need() {
  local name=$1 check=$2 apt='' apt_version='' brew='' conda=''
  shift 2
  local "$@"
  find_tool "$name" "$check" && return
  [[ $apt ]] && apt_install "$name" "$apt" "$apt_version" && "$check" && return
  [[ $brew ]] && brew_install "$name" "$brew" && "$check" && return
  [[ $conda ]] && conda_install "$name" "$conda" && find_tool "$name" "$check" && return

  local cures=("Install it in one of these ways, then run this command again:")
  if [[ $apt ]] && have apt-get && ! apt_is_too_old "$apt" "$apt_version"; then
    cures+=("  as root:          apt-get update && apt-get install $apt")
  fi
  [[ -z $brew ]] || cures+=("  with Homebrew:    brew install $brew")
  [[ -z $conda ]] || cures+=("  with micromamba:  micromamba create -p '$cache/$name' -c conda-forge $conda")
  die "$name is missing or too old, and could not be installed." "${cures[@]}"
}

# find_tool NAME CHECK: the user's own copy if it will do, else the one in the cache.
find_tool() { "$2" || use_folder "$cache/$1/bin" "$2"; }

# use_folder FOLDER CHECK: puts FOLDER first on PATH if that makes CHECK pass.
use_folder() {
  [[ -d $1 ]] || return 1
  local before=$PATH
  PATH=$1:$PATH
  "$2" && return
  PATH=$before
  return 1
}

# apt_install NAME PACKAGES [MAJOR.MINOR]
apt_install() {
  have apt-get && ! apt_is_too_old "$2" "$3" && can_be_root || return 1
  say "Installing $1 for the whole system: apt-get install $2"
  # One unreachable source fails the update, yet the others may have the package.
  apt_get update || true
  # A new machine has no package lists to ask until that update.
  ! apt_is_too_old "$2" "$3" || return 1
  # shellcheck disable=SC2086 # A list of words.
  apt_get install --no-install-recommends $2
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@")
  [[ $EUID == 0 ]] || command=(sudo "${command[@]}")
  "${command[@]}" >&2
}

# sudo can ask for a password only on a terminal.
can_be_root() { [[ $EUID == 0 ]] || { have sudo && { [[ -t 0 ]] || sudo -n true 2>/dev/null; }; }; }

# apt_is_too_old PACKAGES [MAJOR.MINOR]: whether apt is known to offer less of the first package.
apt_is_too_old() {
  [[ $2 ]] || return 1
  local offered
  offered=$(LC_ALL=C apt-cache policy "${1%% *}" 2>/dev/null | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
  [[ $offered ]] && ! reports_version "$2" echo "${offered#*:}"
}

# brew_install NAME ARGUMENTS
brew_install() {
  have brew || return 1
  say "Installing $1: brew install $2"
  # shellcheck disable=SC2086 # A list of words.
  brew install $2 >&2
}

# conda_install NAME PACKAGES: into the cache, under NAME.
conda_install() {
  local conda
  for conda in micromamba mamba conda; do
    have "$conda" || continue
    say "Installing $1 into $cache/$1: $2 from conda-forge, with $conda"
    mkdir -p "$cache"
    # shellcheck disable=SC2086 # A list of words.
    "$conda" create -q -y -p "$cache/$1" --override-channels -c conda-forge $2 >&2
    return
  done
  return 1
}
