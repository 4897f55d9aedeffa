//! Countries and their risks.

use backroom_app::load;
use backroom_model::operations::Operation;
use backroom_model::text::thousands;

use super::*;
use crate::model::Country;
use crate::operations::{ListCountries, SaveCountry};

pub(super) fn page() -> Vec<AnyView> {
    // There are 676 codes of two letters.
    let countries = load(
        || ListCountries { cursor: None, limit: Some(1000) },
        0,
        |page| {
            if page.items.is_empty() {
                return empty("No countries", "Each customer needs one. Add the first below.", "");
            }
            let row = |it: Country| {
                vec![
                    plain(&it.name),
                    plain(&it.code),
                    risk_badge(&it.risk),
                    plain(thousands(it.customers)),
                    for_operators(|| change(&it)),
                ]
            };
            let columns = [
                ("Country", "name"),
                ("Code", ""),
                ("Risk", "wide"),
                ("Customers", "figure"),
                ("Actions", "actions"),
            ];
            group("card", vec![table(&columns, page.items.into_iter().map(row).collect())])
        },
    );
    let add = for_operators(|| {
        let inputs = vec![
            field("Code", "code").example("DE").required().input(),
            field("Name", "name").required().input(),
            field("Risk", "risk").choice(&RISKS),
        ];
        card(
            "Add a country",
            nothing(),
            vec![simple_form(SaveCountry::ABOUT.name, inputs, label(icondata_lu::LuSave, "Save country"))],
        )
    });
    vec![note("A change in a country's risk opens a review of each customer there."), countries, add]
}

fn change(country: &Country) -> AnyView {
    let parts = vec![
        hidden(vec![("code", country.code.clone())]),
        field(format!("Risk of {}", country.name), "risk").bare().value(&country.risk).choice(&RISKS),
        label(icondata_lu::LuSave, "Save").about(&country.name).button(),
    ];
    operation_form(SaveCountry::ABOUT.name, "inline", parts)
}
