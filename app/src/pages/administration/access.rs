//! Users and tokens, with their roles.

use backroom_model::operations::*;
use backroom_model::{Permission, Token, User};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const ROLES: [&str; 4] = ["producer", "observer", "operator", "administrator"];
const WHAT_ROLES_MAY: &str = "An observer reads. An operator also queues, switches, mends and traces. An administrator also manages rules and access.";

fn when_allowed(form: impl FnOnce() -> AnyView) -> Option<AnyView> {
    Console::get().may(Permission::Administer).then(form)
}

pub(super) fn users() -> AnyView {
    let address = Address::get();
    let row = |(index, User { name, role, created_at }): (usize, User)| {
        let fields = vec![("name", name.clone())];
        let remove = label(icondata_lu::LuTrash2, "Remove").about(&name).confirms(
            format!("remove-{index}"),
            "Their sessions end at once.",
            RemoveUser::ABOUT.name,
            fields.clone(),
        );
        let parts = vec![
            hidden(fields),
            field(format!("Role of {name}"), "role").value(role.as_str()).bare().choice(&ROLES[1..]),
            label(icondata_lu::LuCheck, "Save").about(&name).button(),
        ];
        vec![plain(name), view! { <OperationForm operation=SetUserRole::ABOUT.name class="buttons">{parts}</OperationForm> }.into_any(), time(created_at), remove]
    };
    let list = load(
        move || ListUsers { cursor: address.field("cursor"), limit: None },
        0,
        move |page| {
            let columns =
                [("Name", "name"), ("Role", "inline wide"), ("Created", "figure"), ("Actions", "actions")];
            vec![
                table(&columns, page.items.into_iter().enumerate().map(row).collect()),
                pager("cursor", page.next),
            ]
            .into_any()
        },
    );
    let invite = when_allowed(|| {
        let inputs = vec![
            field("Role", "role").value("operator").choice(&ROLES[1..]),
            hidden(vec![("_secret", Console::get().url(&paths::setup("")))]),
        ];
        let form = simple_form(InviteUser::ABOUT.name, inputs, label(icondata_lu::LuLink, "Make a link"));
        card("Invite a user", note("A link works once, within a day."), vec![note(WHAT_ROLES_MAY), form])
    });
    vec![card("Users", nothing(), vec![list]), invite.unwrap_or_else(nothing)].into_any()
}

pub(super) fn tokens() -> AnyView {
    let address = Address::get();
    let row = |(index, Token { name, role, created_at }): (usize, Token)| {
        let consequence = "It stops working at once, on every node.";
        let revoke = label(icondata_lu::LuTrash2, "Revoke").about(&name).confirms(
            format!("revoke-{index}"),
            consequence,
            RevokeToken::ABOUT.name,
            vec![("name", name.clone())],
        );
        vec![plain(name), plain(role.as_str()), time(created_at), revoke]
    };
    let list = load(
        move || ListTokens { cursor: address.field("cursor"), limit: None },
        0,
        move |page| match page.items.is_empty() {
            true => empty(
                "No token yet",
                "A program needs one to call the API. Create it below, or with:",
                "backroom token create shop --role producer",
            ),
            false => {
                let columns =
                    [("Name", "name"), ("Role", "wide"), ("Created", "figure"), ("Actions", "actions")];
                vec![
                    table(&columns, page.items.into_iter().enumerate().map(row).collect()),
                    pager("cursor", page.next),
                ]
                .into_any()
            }
        },
    );
    let create = when_allowed(|| {
        let inputs = vec![
            field("Name", "name").required().input(),
            field("Role", "role").choice(&ROLES),
            hidden(vec![("_secret", String::new())]),
        ];
        let form = simple_form(CreateToken::ABOUT.name, inputs, label(icondata_lu::LuKeyRound, "Create"));
        card(
            "Create a token",
            nothing(),
            vec![note(format!("A producer only queues. {WHAT_ROLES_MAY}")), form],
        )
    });
    vec![card("Tokens", nothing(), vec![list]), create.unwrap_or_else(nothing)].into_any()
}
