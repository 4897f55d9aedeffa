//! What sources deliver.

/// At most 1,000 arrivals, and about 8 MiB unless one alone is larger.
#[derive(Debug, Default)]
pub struct Batch {
    pub arrivals: Vec<Arrival>,
    /// Where a new connection goes on from. It is committed with the arrivals, of which there may be none.
    pub position: Option<String>,
}

/// One mail or message.
#[derive(Debug)]
pub struct Arrival {
    /// The same each time that it is delivered.
    pub digest: [u8; 32],
    pub sameness: Sameness,
    /// A line for an operator: the sender and the subject, or the message's id.
    pub title: String,
    /// Or why it is set aside.
    pub content: Result<Content, String>,
    /// What is stored if it is set aside, which `read_mended` takes.
    pub kept: Vec<u8>,
}

/// What it means when an earlier arrival had the same digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sameness {
    /// This is that arrival again.
    Certain,
    /// It has no id and the broker has delivered it before, so it may be. An operator decides.
    Possible,
    /// It has no id and is delivered for the first time, so it only looks the same.
    Coincidence,
}

#[derive(Debug)]
pub struct Content {
    /// A JSON object. For a mail, the intake adds `attachments` to it.
    pub payload: String,
    pub key: Option<String>,
    pub attachments: Vec<Attachment>,
}

#[derive(Debug)]
pub struct Attachment {
    pub name: String,
    pub content_type: String,
    pub content: Vec<u8>,
}
