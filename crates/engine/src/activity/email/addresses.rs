//! The templates of `from`, `to`, `cc` and `reply_to`.
//!
//! `Name <address>` is split before it is rendered, so a name from the payload is never parsed and
//! cannot become an address.

use backroom_model::{Error, Result, text};
use lettre::Address;
use lettre::message::Mailbox;
use minijinja::Value;

use super::Templates;

pub(super) struct AddressField {
    key: &'static str,
    /// What the templates of each name and address are called.
    entries: Vec<(String, String)>,
}

impl AddressField {
    pub fn new(key: &'static str, sources: &[String], templates: &mut Templates) -> Result<Self> {
        let mut entries = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let (name, address) = split(source.trim());
            if name.contains('<') && name.contains('@') {
                return Err(Error::invalid(format!("{key}: write several addresses as a list")));
            }
            if !address.contains('{') {
                parse(key, address)?;
            }
            let label = if sources.len() == 1 { key.to_owned() } else { format!("{key}[{index}]") };
            let name_label = format!("the name of {label}");
            templates.add(&name_label, name)?;
            templates.add(&label, address)?;
            entries.push((name_label, label));
        }
        Ok(Self { key, entries })
    }

    /// An address that comes out empty is left out, which is how a rule makes one optional.
    pub fn render(&self, templates: &Templates, values: &Value) -> Result<Vec<Mailbox>> {
        let mut mailboxes = Vec::new();
        for (name, address) in &self.entries {
            let address = templates.line(address, values)?;
            if !address.is_empty() {
                let name = Some(templates.line(name, values)?).filter(|name| !name.is_empty());
                mailboxes.push(Mailbox::new(name, parse(self.key, &address)?));
            }
        }
        Ok(mailboxes)
    }
}

fn split(source: &str) -> (&str, &str) {
    let (name, address) =
        source.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')).unwrap_or(("", source));
    let name = name.trim();
    (name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name), address.trim())
}

fn parse(key: &str, address: &str) -> Result<Address> {
    // A quoted local part or a bracketed domain can hold commas and `>`, which servers do not all read alike.
    let parsed = address.parse().ok().filter(|_| !address.contains(['"', '[']));
    parsed.ok_or_else(|| {
        Error::invalid(format!("{key}: {:?} is not one email address", text::cut(address, 100)))
    })
}
