//! Dovecot's configuration, its one user and its certificate.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::Group;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::{Dovecot, Options, USER, program};

pub(crate) fn write(dovecot: &Dovecot, options: &Options) {
    let Dovecot { owner, port, tls_port, .. } = dovecot;
    let (root, user) = (dovecot.folder.path().display(), &owner.name);
    let group = Group::from_gid(owner.gid).ok().flatten().expect("the user's group").name;
    let (ssl, tls_port) = if options.tls { ("yes", *tls_port) } else { ("no", 0) };
    let capabilities =
        options.capabilities.map(|names| format!("imap_capability = {names}")).unwrap_or_default();
    let by_version = if is_before_2_4() {
        format!(
            "mail_location = maildir:{root}/mail:UTF-8
            disable_plaintext_auth = no
            ssl_cert = <{root}/certificate.pem
            ssl_key = <{root}/key.pem
            passdb {{\n driver = passwd-file\n args = {root}/users\n }}
            userdb {{\n driver = passwd-file\n args = {root}/users\n }}"
        )
    } else {
        format!(
            "dovecot_config_version = 2.4.0
            dovecot_storage_version = 2.4.0
            mail_driver = maildir
            mail_path = {root}/mail
            mailbox_list_utf8 = yes
            auth_allow_cleartext = yes
            ssl_server_cert_file = {root}/certificate.pem
            ssl_server_key_file = {root}/key.pem
            passdb passwd-file {{\n passwd_file_path = {root}/users\n }}
            userdb passwd-file {{\n passwd_file_path = {root}/users\n }}"
        )
    };
    let config = format!(
        "{by_version}
        {capabilities}
        base_dir = {root}/run
        state_dir = {root}/state
        log_path = {root}/log
        protocols = imap
        listen = 127.0.0.1
        ssl = {ssl}
        auth_mechanisms = plain xoauth2
        auth_failure_delay = 0
        default_internal_user = {user}
        default_internal_group = {group}
        default_login_user = {user}
        first_valid_uid = 1
        mail_fsync = never
        mail_max_userip_connections = 100
        service anvil {{\n chroot =\n unix_listener anvil-auth-penalty {{\n mode = 0\n }}\n }}
        service imap-login {{
            chroot =
            inet_listener imap {{\n port = {port}\n }}
            inet_listener imaps {{\n port = {tls_port}\n }}
        }}\n"
    );
    let password: String = options.password.bytes().map(|byte| format!("{byte:02x}")).collect();
    let users = format!("{USER}:{{PLAIN.HEX}}{password}:{}:{}::{root}\n", owner.uid, owner.gid);
    write_readable(&dovecot.path("users"), &users);
    write_readable(&dovecot.path("dovecot.conf"), &config);
}

/// 2.4 renamed many settings.
fn is_before_2_4() -> bool {
    let version = Command::new(program()).arg("--version").output().expect("Dovecot's version").stdout;
    version.starts_with(b"2.2") || version.starts_with(b"2.3")
}

/// Returns the authority's certificate.
pub(crate) fn write_certificate(folder: &Path) -> String {
    let make = || -> Result<_, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &authority)?;
        Ok((authority.pem(), certificate.pem(), key.serialize_pem()))
    };
    let (authority, certificate, key) = make().expect("a certificate");
    write_readable(&folder.join("certificate.pem"), &certificate);
    write_readable(&folder.join("key.pem"), &key);
    authority
}

/// Whatever the umask, as Dovecot may run as another user.
fn write_readable(path: &Path, text: &str) {
    fs::write(path, text).expect("the temporary folder takes a file");
    fs::set_permissions(path, Permissions::from_mode(0o644)).expect("the file is ours");
}
