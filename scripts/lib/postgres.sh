# shellcheck shell=bash
# PostgreSQL's server programs, which most systems keep off PATH.

postgres_minimum=15.0

need_postgres() {
  need postgresql find_postgres apt=postgresql apt_version="$postgres_minimum" \
    brew=postgresql@17 conda=postgresql=17
}

find_postgres() {
  postgres_on_path && return
  local folder
  while IFS= read -r folder; do
    use_folder "$folder" postgres_on_path && return
  done < <(printf '%s\n' /usr/lib/postgresql/*/bin /usr/pgsql-*/bin \
    {"${HOMEBREW_PREFIX:-/opt/homebrew}",/usr/local}/opt/postgresql*/bin | sort -r)
  return 1
}

# All from one folder: client packages and stray links give only some, or mix versions.
postgres_on_path() {
  local initdb program
  initdb=$(command -v initdb) || return 1
  for program in postgres pg_ctl psql; do
    [[ -x ${initdb%/*}/$program ]] || return 1
  done
  reports_version "$postgres_minimum" "$initdb" --version
}
