//! Files that came from outside. They are downloaded, and never shown.

use backroom_model::Attachment;
use backroom_model::operations::{DownloadAttachment, Operation};
use backroom_model::text::{counted, cut};
use leptos::prelude::*;

use super::{card, label, nothing, plain, table};
use crate::paths;

pub(crate) fn attachments(files: Vec<Attachment>) -> AnyView {
    if files.is_empty() {
        return nothing();
    }
    let row = |Attachment { id, name, content_type, size }| {
        let download = label(icondata_lu::LuDownload, "Download")
            .about(&name)
            .downloads(&paths::download(DownloadAttachment::ABOUT.name, id));
        vec![plain(cut(&name, 120)), plain(cut(&content_type, 80)), plain(counted(size, "byte")), download]
    };
    let columns = [("Name", "name"), ("Type", "wide"), ("Size", "figure"), ("Actions", "actions")];
    card("Attachments", nothing(), vec![table(&columns, files.into_iter().map(row).collect())])
}
