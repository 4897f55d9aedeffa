# shellcheck shell=bash
# The one file that scripts source. Loading it installs and starts nothing.

lib=$(dirname "${BASH_SOURCE[0]}")
source "$lib/common.sh"
source "$lib/packages.sh"
source "$lib/rust.sh"
source "$lib/postgres.sh"
source "$lib/throwaway-postgres.sh"
source "$lib/pgbouncer.sh"
source "$lib/dovecot.sh"
source "$lib/brokers.sh"
source "$lib/node.sh"
source "$lib/chromium.sh"
source "$lib/python.sh"
source "$lib/examples.sh"
source "$lib/lint.sh"
source "$lib/bench.sh"
