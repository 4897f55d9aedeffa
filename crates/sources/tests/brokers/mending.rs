//! Reading what was set aside, once an operator has edited it.

use backroom_model::ListenerKind;
use backroom_sources::{Content, read_mended};

fn read(kept: &str) -> Result<Content, String> {
    read_mended(ListenerKind::Jms, kept.as_bytes())
}

#[test]
fn a_body_is_needed() {
    for kept in [r#"{"body": null}"#, r#"{"body": null, "body_base64": "AP8="}"#, "{}"] {
        assert!(read(kept).unwrap_err().starts_with("body is null: write"), "{kept}");
    }
    assert!(read("[").unwrap_err().contains("JSON object"));
}

#[test]
fn a_body_replaces_the_bytes_and_the_group_is_the_key() {
    let content = read(r#"{"body": [1.10], "body_base64": "AP8=", "headers": {"group": "g"}}"#).unwrap();
    assert_eq!(content.payload, r#"{"body":[1.10],"headers":{"group": "g"}}"#);
    assert_eq!(content.key.as_deref(), Some("g"));
    assert_eq!(read(r#"{"body_base64": "AP8="}"#).unwrap().payload, r#"{"body_base64":"AP8="}"#);
}
