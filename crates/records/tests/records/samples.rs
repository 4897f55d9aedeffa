//! The public cases of csv-spectrum and csvkit, which are kept beside the repository.

use backroom_model::FileFormat::Csv;
use serde_json::{Value, json};

#[test]
fn public_samples_give_their_answers() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/csv");
    if !root.is_dir() {
        return println!("skipped: there are no samples in {}", root.display());
    }
    for entry in ["csv-spectrum", "csvkit"].iter().flat_map(|set| root.join(set).read_dir().unwrap()) {
        let path = entry.unwrap().path();
        let is_case = path.extension().is_some_and(|extension| extension != "json");
        let (true, Ok(answer)) = (is_case, std::fs::read(path.with_extension("json"))) else { continue };
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        let expected = answer["rows"].as_array().map_or(answer.clone(), |rows| {
            let names = rows[0].as_array().unwrap();
            let record = |row: &Value| {
                let cells = row.as_array().filter(|cells| cells.len() == names.len())?;
                Some(Value::from_iter(names.iter().map(|name| name.as_str().unwrap()).zip(cells.clone())))
            };
            rows[1..].iter().map(record).collect()
        });
        let found = crate::payloads(json!({}), Csv, std::fs::read(&path).unwrap());
        let found: Value = found.iter().map(|json| serde_json::from_str::<Value>(json).ok()).collect();
        assert_eq!(found, expected, "{}", path.display());
    }
}
