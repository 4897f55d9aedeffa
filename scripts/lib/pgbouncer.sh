# shellcheck shell=bash
# PgBouncer, for the fault harness. Before 1.21 it does not track prepared statements.

pgbouncer_minimum=1.21

need_pgbouncer() {
  find_pgbouncer && return
  # Debian's package is not used: it would start a service, and Debian 12's is too old.
  { brew_install pgbouncer pgbouncer || build_pgbouncer; } && find_pgbouncer && return
  die "PgBouncer is missing or too old, and could not be installed." \
    "Put PgBouncer $pgbouncer_minimum or later on PATH, then run this command again."
}

find_pgbouncer() { find_tool pgbouncer pgbouncer_is_recent || use_folder /usr/sbin pgbouncer_is_recent; }

pgbouncer_is_recent() { reports_version "$pgbouncer_minimum" pgbouncer --version; }

# Builds Debian 13's source package into the cache, from the mirror that apt already uses.
build_pgbouncer() (
  have apt-get || exit
  need_cc
  need pgbouncer-build-tools can_build_pgbouncer apt="libevent-dev pkg-config make"
  [[ $(debian_mirror) ]] || { can_be_root && apt_get update; }
  mirror=$(debian_mirror) && [[ $mirror ]] || exit
  say "Building PgBouncer into $cache/pgbouncer, from Debian 13's source package"
  work=$(mktemp -d) && cd "$work" || exit
  trap 'rm -rf "$work"' EXIT
  mkdir -p lists/partial
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
  # Lists of its own leave the system's alone.
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
  {
    "${apt[@]}" update && "${apt[@]}" source --download-only pgbouncer &&
      tar -xf pgbouncer_*.orig.tar.gz --strip-components=1 &&
      ./configure --without-cares --without-openssl && make -j2 pgbouncer &&
      install -D pgbouncer "$cache/pgbouncer/bin/pgbouncer"
  } >log 2>&1 || { tail -n 20 log >&2 && exit 1; }
)

can_build_pgbouncer() { have make && pkg-config --exists libevent 2>/dev/null; }

debian_mirror() {
  # shellcheck disable=SC2016 # A field of apt's.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}
