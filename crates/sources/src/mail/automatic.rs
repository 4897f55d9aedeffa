//! Telling mail that a machine sent in answer to other mail, with which a loop could start.
//! Mail that a machine sent of its own accord, such as an order or a list's post, is ordinary.

use super::parts::Part;

const BOUNCE: &str = "a bounce or a delivery notice";
const REPLY: &str = "an automatic reply";

/// What stands before the colon in replies that say it in no other way.
const REPLY_SUBJECTS: [&str; 12] = [
    "automatic reply",
    "auto reply",
    "auto-reply",
    "autoreply",
    "out of office autoreply",
    "automatische antwort",
    "automatisch antwoord",
    "automatiskt svar",
    "réponse automatique",
    "respuesta automática",
    "resposta automática",
    "risposta automatica",
];

/// Completes "it is …". Attached mail is not looked into: a person may well forward a bounce.
pub(super) fn kind_of(mail: &Part<'_>) -> Option<&'static str> {
    report(mail).or_else(|| by_headers(mail))
}

/// RFC 6522. Other types of report, such as those on TLS, answer no mail.
fn report(mail: &Part<'_>) -> Option<&'static str> {
    mail.media_type().filter(|media_type| media_type == "multipart/report")?;
    match mail.parameter("report-type").unwrap_or_default().to_ascii_lowercase().trim_start_matches("global-")
    {
        "delivery-status" | "" => Some(BOUNCE),
        "disposition-notification" => Some("a read receipt"),
        "feedback-report" => Some("a feedback report"),
        _ => None,
    }
}

fn by_headers(mail: &Part<'_>) -> Option<&'static str> {
    let head = &mail.head;
    let header = |name: &str| {
        let found = head.headers().iter().find(|header| header.name().eq_ignore_ascii_case(name))?;
        let raw = head.raw_message.get(found.offset_start as usize..found.offset_end as usize)?;
        Some(String::from_utf8_lossy(raw).trim().to_lowercase())
    };
    let says = |name, word| header(name).is_some_and(|value| value.starts_with(word));
    let is_set = |name| header(name).is_some_and(|value| !matches!(value.as_str(), "no" | "false"));
    let sender = head.from().and_then(|from| from.first()).and_then(|from| from.address().or(from.name()));
    let sender = sender.and_then(|address| address.split('@').next()).unwrap_or_default().to_lowercase();
    let subject = head.subject().unwrap_or_default().to_lowercase();

    if matches!(sender.as_str(), "mailer-daemon" | "postmaster")
        || is_set("x-failed-recipients")
        || is_set("x-ms-exchange-message-is-ndr")
    {
        Some(BOUNCE)
    } else if says("auto-submitted", "auto-replied")
        || says("precedence", "auto_reply")
        || is_set("x-autoreply")
        || is_set("x-autorespond")
        || subject.split_once(':').is_some_and(|(start, _)| REPLY_SUBJECTS.contains(&start.trim()))
    {
        Some(REPLY)
    } else {
        // An empty return path is how answers avoid being answered (RFC 3834), but notifications use it too.
        let is_notification = says("auto-submitted", "auto-generated") && header("in-reply-to").is_none();
        (says("return-path", "<>") && !is_notification).then_some("a bounce or an automatic reply")
    }
}
