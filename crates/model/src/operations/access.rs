//! Operations on users, tokens and the audit log.

use serde::{Deserialize, Serialize};

use super::{About, Operation, Subject};
use crate::Permission::Administer;
use crate::{AuditEntry, Page, Role, Token, User};

/// A secret that is shown once. Only its hash is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Issued {
    pub secret: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Removed {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateToken {
    pub name: String,
    pub role: Role,
}

impl Operation for CreateToken {
    type Reply = Issued;
    const ABOUT: About = About::post("create-token", Administer, "/tokens");

    fn summary(&self, _: &Issued) -> String {
        format!("Created the {} token \"{}\".", self.role, self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("token", &self.name))
    }
}

listing!(ListTokens => Token, About::get("list-tokens", Administer, "/tokens"));

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    pub name: String,
}

impl Operation for RevokeToken {
    type Reply = Removed;
    const ABOUT: About = About::post("revoke-token", Administer, "/tokens/{name}/revoke");

    fn summary(&self, removed: &Removed) -> String {
        format!("Revoked the token \"{}\".", removed.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("token", &self.name))
    }
}

/// Makes the secret of a link that creates one user.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InviteUser {
    pub role: Role,
}

impl Operation for InviteUser {
    type Reply = Issued;
    const ABOUT: About = About::post("invite-user", Administer, "/invitations");

    fn summary(&self, _: &Issued) -> String {
        format!("Made a link that creates one {}.", self.role)
    }
}

listing!(ListUsers => User, About::get("list-users", Administer, "/users"));

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetUserRole {
    pub name: String,
    pub role: Role,
}

impl Operation for SetUserRole {
    type Reply = User;
    const ABOUT: About = About::post("set-user-role", Administer, "/users/{name}/role");

    fn summary(&self, user: &User) -> String {
        format!("\"{}\" is now an {}.", user.name, user.role)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("user", &self.name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveUser {
    pub name: String,
}

impl Operation for RemoveUser {
    type Reply = Removed;
    const ABOUT: About = About::post("remove-user", Administer, "/users/{name}/remove");

    fn summary(&self, removed: &Removed) -> String {
        format!("Removed the user \"{}\" and ended their sessions.", removed.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("user", &self.name))
    }
}

listing!(
    /// The audit log, newest first.
    ListAudit {
        /// Words that must each be in the actor, the operation, the summary or the changes.
        search: Option<String>,
    } => AuditEntry, About::get("list-audit", Administer, "/audit")
);
