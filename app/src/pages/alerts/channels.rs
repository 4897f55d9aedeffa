//! Where alerts and the outgoing heartbeat go.

use backroom_model::operations::{AddAlertChannel, ListAlertChannels, Operation, RemoveAlertChannel};
use backroom_model::{AlertChannel, Permission, Sends};
use leptos::prelude::*;

use crate::load::load;
use crate::visit::{Console, capital};
use crate::widgets::*;

const EMAIL: &str = "[activity.alert-mail.email]
server = \"smtp://mail.example.com\"
from = \"backroom@example.com\"
to = \"on-call@example.com\"
subject = \"{{ subject }}\"
text = \"{{ text }}\"";

pub(super) fn channels() -> AnyView {
    let list = load(
        || ListAlertChannels { cursor: None, limit: Some(1000) },
        2,
        |page| match page.items.is_empty() {
            true => empty(
                "Alerts are shown only here",
                "Add a webhook, or declare an email activity like this one and add it by its name.",
                EMAIL,
            ),
            false => table(
                &[
                    ("Activity", "name"),
                    ("Sends", ""),
                    ("Last result", "wide"),
                    ("Last sent", "figure"),
                    ("Actions", "actions"),
                ],
                page.items.into_iter().enumerate().map(row).collect(),
            ),
        },
    );
    let sends = [(Sends::Alerts, "Alerts"), (Sends::Heartbeat, "A heartbeat")];
    let inputs = vec![
        field("Activity", "activity")
            .hint("An HTTP or email activity, or a name for the webhook")
            .required()
            .input(),
        field("Webhook URL", "http:optional").hint("Leave it empty if the activity exists").input(),
        field("Sends", "sends")
            .hint("A monitor that misses the heartbeat knows that all is down")
            .select(sends.map(|(sends, text)| (sends.as_str().to_owned(), text.to_owned())).into()),
    ];
    let add = Console::get().may(Permission::Administer).then(|| {
        card(
            "Add a channel",
            note("It gets a message at once, then at most one a minute."),
            vec![simple_form(AddAlertChannel::ABOUT.name, inputs, label(icondata_lu::LuPlus, "Add"))],
        )
    });
    vec![card("Channels", nothing(), vec![list]), add.unwrap_or_else(nothing)].into_any()
}

fn row((index, channel): (usize, AlertChannel)) -> Vec<AnyView> {
    let result = match (&channel.last_error, channel.last_sent_at) {
        (Some(error), _) => {
            vec![badge(Tone::Bad, "Failing"), text("line muted", format!("It is tried each minute: {error}"))]
                .into_any()
        }
        (None, Some(_)) => badge(Tone::Good, "Delivered"),
        (None, None) => badge(Tone::Plain, "Not tried yet"),
    };
    let fields = vec![("activity", channel.activity.clone()), ("sends", channel.sends.as_str().to_owned())];
    let remove = Console::get().may(Permission::Administer).then(|| {
        label(icondata_lu::LuTrash2, "Remove").about(&channel.activity).confirms(
            format!("remove-{index}"),
            "Nothing more is sent there.",
            RemoveAlertChannel::ABOUT.name,
            fields,
        )
    });
    vec![
        plain(channel.activity),
        plain(capital(channel.sends.as_str())),
        result,
        channel.last_sent_at.map_or_else(|| plain("–"), time),
        remove.unwrap_or_else(nothing),
    ]
}
