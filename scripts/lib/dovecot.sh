# shellcheck shell=bash
# Dovecot, the IMAP server that the tests of email listeners start for themselves.

# Packages put it in an sbin folder, which an ordinary user's PATH may lack.
have_dovecot() {
  local folder
  imap_is_installed && return
  for folder in /usr/sbin /usr/local/sbin /opt/homebrew/sbin; do
    use_folder "$folder" imap_is_installed && return
  done
  return 1
}

# Debian's dovecot-core alone has the program, and cannot speak IMAP.
imap_is_installed() { have dovecot && [[ ! -d /usr/lib/dovecot || -x /usr/lib/dovecot/imap ]]; }

need_dovecot() {
  have_dovecot && return
  local had_one=
  [[ ! -e /usr/sbin/dovecot ]] || had_one=yes
  need dovecot have_dovecot apt=dovecot-imapd brew=dovecot
  [[ $had_one ]] || disable_dovecot_service
}

# apt starts a mail server for the whole machine, which nobody asked for.
disable_dovecot_service() {
  [[ -e /etc/init.d/dovecot ]] && can_be_root || return 0
  local command=(sh -c 'systemctl disable --now dovecot || { update-rc.d dovecot disable; invoke-rc.d dovecot stop; }')
  [[ $EUID == 0 ]] || command=(sudo "${command[@]}")
  "${command[@]}" >/dev/null 2>&1 || say "Dovecot's system service may be running. The tests do not need it."
}
