//! The versions of the regulatory stack.

use backroom_model::{Actor, Result};
use sqlx::types::Json;
use sqlx::{PgConnection, query_scalar};

use super::one;
use crate::model::*;
use crate::operations::*;

pub(crate) async fn latest(db: &mut PgConnection, _: &GetRegulations, _: &Actor) -> Result<Stack> {
    one(db, query_scalar("select to_json(stack) from kyc.latest_stack stack")).await
}

pub(crate) async fn publish(db: &mut PgConnection, request: &PublishRegulations, _: &Actor) -> Result<Stack> {
    let query = query_scalar("select to_json(kyc.publish($1, $2, $3))");
    one(db, query.bind(Json(&request.items)).bind(&request.remove).bind(&request.reason)).await
}

pub(crate) async fn roll_out(db: &mut PgConnection, _: &GetRollOut, _: &Actor) -> Result<RollOut> {
    // Cases count towards the latest version that has their hash.
    let query = query_scalar(
        "with counted as (
             select hash, (select max(version) from kyc.stacks where stacks.hash = own.hash) as version, count(*) as cases
             from kyc.open_questionnaires own group by hash
         )
         select json_build_object(
             'current', (select coalesce(sum(cases), 0) from counted where hash = latest.hash),
             'behind', (select coalesce(sum(cases), 0) from counted where hash <> latest.hash),
             'has_started', (select seen_version = latest.version from kyc.watchdog),
             'is_held_off', backroom.setting('RegulatoryImportInProgress')::boolean,
             'versions', array(
                 select to_jsonb(stacks) - 'items' || jsonb_build_object('cases', coalesce(cases, 0))
                 from kyc.stacks left join counted using (version) order by version desc limit 20
             )
         )
         from kyc.latest_stack latest",
    );
    one(db, query).await
}
