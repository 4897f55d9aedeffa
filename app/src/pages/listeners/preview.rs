//! A sample file, as a listener's rule reads it.

use backroom_model::operations::PreviewFile;
use backroom_model::text::{counted, thousands};
use backroom_model::{FilePreview, PreviewedRecord};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::visit::sentence;
use crate::widgets::*;

pub(super) fn preview(name: StoredValue<String>) -> AnyView {
    let address = Address::get();
    // A file's name and its bytes in base64, which are too many for the address.
    let chosen = RwSignal::new(None::<(String, String)>);
    Effect::watch(move || address.query.track(), move |_, _, _| chosen.set(None), false);
    let result = changing(move || {
        let (file_name, base64, text) = match (chosen.get(), address.field("sample")) {
            (Some((file_name, bytes)), _) => (Some(file_name), Some(bytes), None),
            (None, None) => return nothing(),
            (None, text) => (address.field("file"), None, text),
        };
        let request = PreviewFile { listener: name.get_value(), file_name, text, base64 };
        untrack(|| load(move || request.clone(), 0, records))
    });
    let form = view! {
        {file_field("Sample file", 4, chosen)}
        <QueryForm class="stack">
            {field("Or its first lines", "sample").value(untrack(|| address.text("sample"))).text_area()}
            {group("fields", vec![field("Its name", "file").value(untrack(|| address.text("file"))).example("orders.csv").hint("The extension gives the format").input()])}
            {group("buttons", vec![label(icondata_lu::LuSearch, "Preview").class("primary").button(), note("Nothing is queued.")])}
        </QueryForm>
    };
    vec![card("Sample", nothing(), vec![form.into_any()]), result].into_any()
}

fn records(FilePreview { understood_as, refusal, good, bad, records }: FilePreview) -> AnyView {
    let verdict = match refusal {
        Some(reason) => callout(
            Tone::Bad,
            "The whole file would be set aside.".to_owned(),
            plain(sentence(&reason)),
            Vec::new(),
        ),
        None => {
            let message =
                format!("{} would be taken, and {} set aside.", counted(good, "record"), thousands(bad));
            callout(
                if bad > 0 { Tone::Warn } else { Tone::Good },
                message,
                plain(format!("Read as {}.", understood_as.unwrap_or_default())),
                Vec::new(),
            )
        }
    };
    let row = |PreviewedRecord { line, key, payload, reason }| {
        let content = payload.map_or_else(
            || text("trouble", sentence(&reason.unwrap_or_default())),
            |payload| code(payload.as_str()),
        );
        vec![plain(thousands(line)), plain(key.unwrap_or_else(|| "–".to_owned())), content]
    };
    let columns = [("Line", "name"), ("Key", ""), ("Payload", "wide")];
    let list = (!records.is_empty()).then(|| {
        card("First records", nothing(), vec![table(&columns, records.into_iter().map(row).collect())])
    });
    (verdict, list).into_any()
}
