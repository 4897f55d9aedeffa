# shellcheck shell=bash
# A PostgreSQL that lives no longer than the script. It takes over the EXIT trap.

postgres_folder=''
postgres_owner=''

# start_postgres NAME=VALUE...: starts one with these settings, and sets postgres_url.
start_postgres() {
  need_postgres
  trap stop_postgres EXIT
  # /tmp is often held in memory, where a commit costs nothing.
  postgres_folder=$(mktemp -d "${TMPDIR:-/var/tmp}/backroom-postgres.XXXXXX")
  if [[ $EUID == 0 ]]; then
    # PostgreSQL refuses to run as root.
    if id postgres >/dev/null 2>&1; then postgres_owner=postgres; else postgres_owner=nobody; fi
    chown "$postgres_owner" "$postgres_folder"
  fi
  local data=$postgres_folder/data log=$postgres_folder/log port
  as_postgres_owner initdb -D "$data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null ||
    die "initdb failed." "Check that the user ${postgres_owner:-$(id -un)} can run $(command -v initdb)" \
      "and write in ${postgres_folder%/*} (set TMPDIR to use another folder)."
  printf '%s\n' "listen_addresses='127.0.0.1'" "unix_socket_directories=''" "$@" >>"$data/postgresql.conf"

  # Only binding a port shows that it is free. These lie below the ones given to outgoing connections.
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    port=$((20000 + RANDOM % 10000))
    rm -f "$log"
    if as_postgres_owner pg_ctl start -w -D "$data" -l "$log" -o "-p $port" >/dev/null 2>&1; then
      # shellcheck disable=SC2034 # Read by the caller.
      postgres_url=postgres://postgres@127.0.0.1:$port/postgres
      return
    fi
    grep -q 'could not bind' "$log" || break
  done
  die "PostgreSQL did not start." "$(cat "$log")"
}

stop_postgres() {
  [[ $postgres_folder ]] || return 0
  as_postgres_owner pg_ctl stop -w -m immediate -D "$postgres_folder/data" >/dev/null 2>&1 || true
  rm -rf "$postgres_folder"
  postgres_folder=''
}

as_postgres_owner() (
  # The owner may not be allowed into the current folder.
  cd / || exit
  # On macOS the server does not start without a locale; this one also keeps the log in English.
  set -- env LC_ALL=C PATH="$PATH" "$@"
  if [[ -z $postgres_owner ]]; then
    "$@"
  elif have setpriv; then
    setpriv --reuid "$postgres_owner" --regid "$(id -g "$postgres_owner")" --clear-groups "$@"
  else
    sudo -u "$postgres_owner" "$@"
  fi
)
