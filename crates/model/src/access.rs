//! Roles and permissions, those who hold them, and the record of what they did.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Error, Payload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Queue,
    Read,
    Operate,
    Administer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Producer,
    Observer,
    Operator,
    Administrator,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Producer, Self::Observer, Self::Operator, Self::Administrator];

    pub fn may(self, permission: Permission) -> bool {
        match self {
            Self::Producer => permission == Permission::Queue,
            Self::Observer => permission == Permission::Read,
            Self::Operator => permission != Permission::Administer,
            Self::Administrator => true,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Producer => "producer",
            Self::Observer => "observer",
            Self::Operator => "operator",
            Self::Administrator => "administrator",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|role| role.as_str() == text).ok_or_else(|| {
            Error::invalid(format!("the roles are {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}

/// Whoever is calling: a user, a token or the command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    /// `user`, `token` or `cli`.
    pub kind: String,
    pub name: String,
    pub role: Role,
}

impl fmt::Display for Actor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub created_at: DateTime<Utc>,
}

/// A token is listed as a user is, and never with its secret.
pub type Token = User;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub operation: String,
    /// False when the actor's role did not permit it, and nothing was done.
    pub allowed: bool,
    pub summary: String,
    /// The request, less any payload.
    pub request: Payload,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub subject: String,
    pub key: String,
    pub before: serde_json::Value,
    pub after: serde_json::Value,
}
