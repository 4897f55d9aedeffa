//! The values that activities read, and operators change.

use backroom_model::Setting;
use backroom_model::operations::{ListSettings, Operation, ResetSetting, SetSetting};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::visit::Console;
use crate::widgets::*;

pub(super) fn settings() -> AnyView {
    let address = Address::get();
    let list = load(
        move || ListSettings { cursor: address.field("cursor"), limit: None },
        0,
        |page| match page.items.is_empty() {
            true => empty(
                "No setting is declared",
                "A setting is a value that activities read and operators change. Declare one in a rules file:",
                "[setting.shipping-fee]\nvalue = 4.9",
            ),
            false => {
                let columns = [
                    ("Setting", "name"),
                    ("Declared", ""),
                    ("In force", "inline wide"),
                    ("Actions", "actions"),
                ];
                vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
                    .into_any()
            }
        },
    );
    card("Settings", nothing(), vec![list])
}

fn row(Setting { name, value, description, overrides }: Setting) -> Vec<AnyView> {
    let (change, may_operate) = (overrides.first(), Console::get().may_operate());
    let mut declared = vec![code(change.map_or(&value, |change| &change.declared).to_string())];
    if let Some(change) = change {
        declared.push(text(
            "line overridden",
            change
                .reason
                .as_ref()
                .map_or_else(|| "Overridden".to_owned(), |reason| format!("Overridden: {reason}")),
        ));
        declared.extend(change.expires_at.into_iter().flat_map(|at| [text("muted", "Ends "), time(at)]));
    }
    let fields = vec![("name", name.clone())];
    let reset = change.filter(|_| may_operate).map(|_| {
        label(icondata_lu::LuUndo2, "Reset").about(&name).runs(ResetSetting::ABOUT.name, fields.clone())
    });
    // A setting keeps its type, so text needs no quotes.
    let (input, shown) =
        value.as_str().map_or_else(|| ("value:json", value.to_string()), |text| ("value", text.to_owned()));
    let inputs = vec![
        field(format!("Value of {name}"), input).value(shown).bare().input(),
        field(format!("Reason for {name}"), "reason:optional").example("Reason").bare().input(),
        field(format!("Undo {name} after"), "expires_in:optional")
            .example("Undo after, as 6h")
            .bare()
            .input(),
        label(icondata_lu::LuCheck, "Save").about(&name).button(),
    ];
    let in_force = match may_operate {
        true => view! { <OperationForm operation=SetSetting::ABOUT.name class="buttons setting">{hidden(fields)} {inputs}</OperationForm> }.into_any(),
        false => code(value.to_string()),
    };
    vec![
        vec![plain(name), text("line muted", description.unwrap_or_default())].into_any(),
        declared.into_any(),
        in_force,
        reset.unwrap_or_else(nothing),
    ]
}
