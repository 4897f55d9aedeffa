//! The two activities that need more than SQL.

use backroom_engine::{ActivityResult, Attempt, ErrorKind};
use backroom_model::operations::{AttachToCase, SendCaseBack};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::pdf;
use crate::store::diligence;

#[derive(Deserialize)]
pub(crate) struct OfCase {
    case: String,
}

/// SPU Core. The case goes back in the same transaction, so nobody can approve it with its new questions open.
pub(crate) async fn update_policy(OfCase { case }: OfCase, mut attempt: Attempt) -> ActivityResult {
    let stage: String = attempt.setting("SPUReturnStage")?;
    let db = attempt.transaction().await;
    if diligence::update_policy(db, &case).await?.is_none_or(|current| current.eq_ignore_ascii_case(&stage)) {
        return Ok(());
    }
    let note = Some("The regulations have changed, and there are new questions.".to_owned());
    match backroom_cases::send_back(
        db,
        &SendCaseBack { id: case, stage, note, ..Default::default() },
        "SPU Core".into(),
    )
    .await
    {
        // A conflict says that it has not got as far as that stage.
        Err(error) if error.kind != ErrorKind::Conflict => Err(error.into()),
        _ => Ok(()),
    }
}

/// GenerateAndAttachPDF.
pub(crate) async fn attach_pdf(OfCase { case }: OfCase, mut attempt: Attempt) -> ActivityResult {
    let Some(approval) = diligence::claim_approval(attempt.transaction().await, &case).await? else {
        attempt.log("No approval of it lacks its PDF.");
        return Ok(());
    };
    let customer = approval.customer.id.clone();
    attempt.step("Render");
    let pdf = tokio::task::spawn_blocking(move || pdf::render(&approval)).await??;
    if pdf.spelled_out > 0 {
        attempt.log(format!(
            "Characters that the font lacks, and that are written as their codes: {}",
            pdf.spelled_out
        ));
    }
    attempt.step("Attach");
    let (db, name) = (attempt.transaction().await, format!("Due diligence {case}.pdf"));
    let request = AttachToCase {
        id: case,
        name: name.clone(),
        content_type: Some("application/pdf".to_owned()),
        base64: BASE64_STANDARD.encode(pdf.bytes),
        ..Default::default()
    };
    let case = backroom_cases::attach(db, &request, "GenerateAndAttachPDF".into()).await?;
    let attachment = case.attachments.iter().map(|file| file.id).max();
    Ok(crate::store::customers::keep_document(db, &customer, &name, None, attachment).await.map(drop)?)
}
