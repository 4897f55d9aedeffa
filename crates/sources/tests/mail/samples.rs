//! Public mails with known answers, which are kept beside the repository.

use std::fs;
use std::path::{Path, PathBuf};

use backroom_model::ListenerKind;
use backroom_sources::read_mended;
use backroom_test_mail::Dovecot;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Listener, payload, take};

#[tokio::test]
async fn the_public_samples_give_their_answers() {
    let Ok(sets) = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/email"))
    else {
        return eprintln!("skipped: there are no samples in ../shared/samples/email");
    };
    let files = sets.flatten().filter_map(|set| fs::read_dir(set.path()).ok()).flatten().flatten();
    let is_mail = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "eml");
    let files: Vec<_> = files.map(|file| file.path()).filter(is_mail).collect();
    assert_eq!(files.len(), 29);
    let dovecot = Dovecot::start();
    files.iter().for_each(|file| dovecot.deliver(fs::read(file).unwrap()));
    let (sorted, _) = take(&mut Listener::of(&dovecot, json!({})).connect(None).await, 29).await;
    let (all, _) =
        take(&mut Listener::of(&dovecot, json!({"take_automatic": true})).connect(None).await, 29).await;

    for ((file, sorted), arrival) in files.iter().zip(sorted).zip(all) {
        let answer: Value = serde_json::from_slice(&fs::read(file.with_extension("json")).unwrap()).unwrap();
        let (found, content) = (payload(&arrival), arrival.content.unwrap());
        assert_eq!(sorted.content.is_ok(), answer["kind"] == "message", "{file:?}");
        assert_eq!(read_mended(ListenerKind::Email, &sorted.kept).unwrap().payload, content.payload);
        if answer.get("subject_also_accepted") != Some(&found["subject"]) {
            assert_eq!(found["subject"], answer["subject"], "{file:?}");
        }
        assert_eq!(found["from"]["address"], answer["from_address"], "{file:?}");
        assert_eq!(found["message_id"], answer["message_id"], "{file:?}");
        if let Some(line) = answer["text_first_line"].as_str() {
            assert_eq!(
                found["text"].as_str().unwrap().trim().lines().next().map(str::trim),
                Some(line),
                "{file:?}"
            );
        }
        let named: Vec<_> =
            content.attachments.iter().filter(|it| !it.name.starts_with("attachment-")).collect();
        let expected = answer["named_files"].as_array().unwrap();
        assert_eq!(named.len(), expected.len(), "{file:?}");
        for (found, expected) in named.iter().zip(expected) {
            assert_eq!([&expected["name"], &expected["content_type"]], [&found.name, &found.content_type]);
            let sum: String =
                Sha256::digest(&found.content).iter().map(|byte| format!("{byte:02x}")).collect();
            assert!(expected.get("sha256").is_none_or(|expected| *expected == sum), "{file:?}");
        }
    }
}
