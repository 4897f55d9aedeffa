//! The email activity: one message for each item, made from templates and sent over SMTP.

mod addresses;
mod server;
mod session;
mod templates;
mod values;

use backroom_model::{EmailRule, Error, Result};
use lettre::Message;
use lettre::address::Envelope;
use lettre::message::{Mailbox, Mailboxes, MultiPart, SinglePart, header};

use self::addresses::AddressField;
use self::server::Server;
use self::templates::Templates;
use super::{Attempt, Failure, Verdict};

pub(crate) struct EmailActivity {
    server: Server,
    templates: Templates,
    from: AddressField,
    to: AddressField,
    cc: AddressField,
    reply_to: AddressField,
}

impl EmailActivity {
    pub(super) fn new(rule: &EmailRule) -> Result<Self> {
        if rule.text.is_none() && rule.html.is_none() {
            return Err(Error::invalid("an email needs text, html or both"));
        }
        if rule.to.as_slice().is_empty() {
            return Err(Error::invalid("to is empty"));
        }
        let mut templates = Templates::new();
        templates.add("subject", &rule.subject)?;
        for (name, body) in [("text", &rule.text), ("html", &rule.html)] {
            body.iter().try_for_each(|body| templates.add(name, body))?;
        }
        let mut field = |key, sources: &[String]| AddressField::new(key, sources, &mut templates);
        Ok(Self {
            server: Server::new(rule)?,
            from: field("from", std::slice::from_ref(&rule.from))?,
            to: field("to", rule.to.as_slice())?,
            cc: field("cc", rule.cc.as_ref().map_or(&[], |cc| cc.as_slice()))?,
            reply_to: field("reply_to", rule.reply_to.as_ref().map_or(&[], |to| to.as_slice()))?,
            templates,
        })
    }

    pub(super) async fn run(&self, attempt: Attempt, payload: String) -> Result<(), Failure> {
        // The same payload would fail in the same way again.
        let message = self
            .compose(&payload, &attempt)
            .map_err(|error| Failure::new(error.message).with(Verdict::ForGood))?;
        drop(payload);
        session::send(&self.server, &attempt.resources.secrets, &message).await
    }

    fn compose(&self, payload: &str, attempt: &Attempt) -> Result<Message> {
        let (values, idempotency_key) =
            (values::of_payload(payload, attempt.due_text())?, attempt.idempotency_key());
        let render = |field: &AddressField| field.render(&self.templates, &values);
        let (to, cc, reply_to) = (render(&self.to)?, render(&self.cc)?, render(&self.reply_to)?);
        let from = render(&self.from)?.pop().ok_or_else(|| Error::invalid("from gives no address"))?;
        if to.is_empty() {
            return Err(Error::invalid("to gives no address"));
        }
        let unfit = |cause| Error::invalid(format!("the message cannot be made: {cause}"));
        // Left to itself, lettre would find the recipients by parsing the headers, names and all.
        let recipients = to.iter().chain(&cc).map(|mailbox| mailbox.email.clone()).collect();
        let list = |mailboxes: Vec<Mailbox>| mailboxes.into_iter().collect::<Mailboxes>();
        let mut message = Message::builder()
            .envelope(Envelope::new(Some(from.email.clone()), recipients).map_err(unfit)?)
            .message_id(Some(format!("<{idempotency_key}@{}>", from.email.domain())))
            .from(from)
            .header(header::To::from(list(to)))
            .subject(self.templates.line("subject", &values)?);
        if !cc.is_empty() {
            message = message.header(header::Cc::from(list(cc)));
        }
        if !reply_to.is_empty() {
            message = message.header(header::ReplyTo::from(list(reply_to)));
        }
        match (self.templates.body("text", &values)?, self.templates.body("html", &values)?) {
            (Some(text), Some(html)) => message.multipart(MultiPart::alternative_plain_html(text, html)),
            (None, Some(html)) => message.singlepart(SinglePart::html(html)),
            (text, None) => message.singlepart(SinglePart::plain(text.unwrap_or_default())),
        }
        .map_err(unfit)
    }
}
