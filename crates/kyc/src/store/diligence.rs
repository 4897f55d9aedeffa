//! The questionnaires and the approvals of due-diligence cases.

use backroom_admin::Caller;
use backroom_engine::explain;
use backroom_model::operations::AdvanceCase;
use backroom_model::text::cut;
use backroom_model::{Actor, Error, Result};
use sqlx::types::Json;
use sqlx::{PgConnection, query_scalar};

use super::{maybe, one};
use crate::model::*;
use crate::operations::*;

pub(crate) async fn questionnaire(
    db: &mut PgConnection,
    request: &GetQuestionnaire,
    _: &Actor,
) -> Result<Questionnaire> {
    let query = query_scalar(
        "select json_build_object(
             'customer', to_json(rated), 'hash', hash, 'is_latest', hash = (select hash from kyc.latest_stack),
             'missing', missing, 'questions', kyc.questions(hash, asked, answers)
         )
         from kyc.questionnaires join kyc.rated_customers rated on rated.id = customer where case_id = upper($1)",
    );
    let unknown = || {
        Error::not_found(format!(
            "{} has no questionnaire. Due diligence gets one at its first step.",
            cut(&request.case, 100)
        ))
    };
    maybe(db, query.bind(&request.case)).await?.ok_or_else(unknown)
}

pub(crate) async fn save_answers(
    db: &mut PgConnection,
    request: &SaveAnswers,
    actor: &Actor,
) -> Result<SavedAnswers> {
    let query = query_scalar("select to_json(kyc.save_answers($1, $2))");
    let missing = one(db, query.bind(&request.case).bind(Json(&request.data))).await?;
    let is_submitted = request.submit && missing == 0;
    if is_submitted {
        let advance = AdvanceCase { id: request.case.clone(), ..Default::default() };
        backroom_cases::advance(db, &advance, Caller::from(actor).for_cases()).await?;
    }
    Ok(SavedAnswers { missing, is_submitted })
}

/// Returns the case's stage, if it has questions to answer.
pub(crate) async fn update_policy(db: &mut PgConnection, case: &str) -> Result<Option<String>> {
    query_scalar("select kyc.update_policy($1)").bind(case).fetch_one(db).await.map_err(explain)
}

/// The latest approval of a case, unless its PDF has been made.
pub(crate) async fn claim_approval(db: &mut PgConnection, case: &str) -> Result<Option<Approval>> {
    let query = query_scalar(
        "update kyc.approvals set has_pdf = true
         where id = (select max(id) from kyc.approvals where case_id = $1) and not has_pdf returning record",
    );
    maybe(db, query.bind(case)).await
}
