//! Customers, with their documents and their countries.

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::Done;
use backroom_model::text::cut;
use backroom_model::{Actor, Error, Page, Result};
use chrono::NaiveDate;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_scalar};

use super::{maybe, one};
use crate::model::*;
use crate::operations::*;

pub(crate) async fn list(
    db: &mut PgConnection,
    request: &ListCustomers,
    _: &Actor,
) -> Result<Page<Customer>> {
    let query = query_scalar(
        "select to_json(customer) from kyc.rated_customers customer
         where id > coalesce($1, '') and ($2::text is null or strpos(lower(concat_ws(' ', id, name, group_name)), lower(trim($2))) > 0)
         order by id limit $3",
    );
    paging::fetch(
        db,
        query.bind(&request.cursor).bind(&request.search),
        request.limit,
        |customer: &Customer| customer.id.clone(),
    )
    .await
}

pub(crate) async fn get(db: &mut PgConnection, request: &GetCustomer, _: &Actor) -> Result<CustomerFile> {
    let query = query_scalar(
        "select json_build_object(
             'customer', to_json(own),
             'answers', array(
                 select jsonb_array_elements(kyc.questions(hash, array(select jsonb_object_keys(answers)), answers))
                 from kyc.policy_profiles where customer = $1
             ),
             'documents', array(select to_json(document) from kyc.documents document where customer = $1 order by id desc limit 100),
             'cases', array(
                 select to_jsonb(cases) - 'data' from (
                     select case_id from kyc.questionnaires where customer = $1 union all select case_id from kyc.reviews where customer = $1
                 ) linked join backroom.cases on cases.id = case_id order by created_at desc limit 100
             )
         )
         from kyc.rated_customers own where id = $1",
    );
    let unknown = || Error::not_found(format!("there is no customer \"{}\"", cut(&request.customer, 100)));
    maybe(db, query.bind(&request.customer)).await?.ok_or_else(unknown)
}

pub(crate) async fn changes(
    db: &mut PgConnection,
    request: &ListChanges,
    _: &Actor,
) -> Result<Page<AnswerChange>> {
    let query = query_scalar(
        "select to_json(own) from kyc.fsf_changetracker own where customer = $1 and id < $2 order by id desc limit $3",
    );
    let query = query.bind(&request.customer).bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(db, query, request.limit, |change: &AnswerChange| change.id.to_string()).await
}

pub(crate) async fn save(db: &mut PgConnection, request: &SaveCustomer, _: &Actor) -> Result<Customer> {
    let id: String =
        one(db, query_scalar("select to_json(kyc.save_customer($1))").bind(Json(request))).await?;
    one(db, query_scalar("select to_json(customer) from kyc.rated_customers customer where id = $1").bind(id))
        .await
}

pub(crate) async fn save_document(
    db: &mut PgConnection,
    request: &SaveDocument,
    _: &Actor,
) -> Result<Document> {
    let id = keep_document(db, &request.customer, &request.name, request.expires_on, None).await?;
    one(db, query_scalar("select to_json(document) from kyc.documents document where id = $1").bind(id)).await
}

pub(crate) async fn keep_document(
    db: &mut PgConnection,
    customer: &str,
    name: &str,
    expires_on: Option<NaiveDate>,
    attachment: Option<i64>,
) -> Result<i64> {
    let query = query_scalar("select kyc.save_document($1, $2, $3, $4)");
    query.bind(customer).bind(name).bind(expires_on).bind(attachment).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn request_review(
    db: &mut PgConnection,
    request: &RequestReview,
    actor: &Actor,
) -> Result<Done> {
    let reason = request.reason.clone().unwrap_or_else(|| format!("{} asked for it.", actor.name));
    let query = query(
        "select kyc.raise_event(jsonb_build_object('type', 'review-requested', 'customer', id, 'reason', kyc.checked_text('reason', $2, 2000)))
         from kyc.lock_customer($1)",
    );
    query.bind(&request.customer).bind(reason).execute(db).await.map(|_| Done {}).map_err(explain)
}

pub(crate) async fn countries(
    db: &mut PgConnection,
    request: &ListCountries,
    _: &Actor,
) -> Result<Page<Country>> {
    let query = query_scalar(
        "select to_jsonb(own) || jsonb_build_object('customers', (select count(*) from kyc.customers where country = code))
         from kyc.countries own where code > coalesce($1, '') order by code limit $2",
    );
    paging::fetch(db, query.bind(&request.cursor), request.limit, |country: &Country| country.code.clone())
        .await
}

pub(crate) async fn save_country(
    db: &mut PgConnection,
    request: &SaveCountry,
    _: &Actor,
) -> Result<SavedCountry> {
    let query = query_scalar("select json_build_object('has_new_risk', kyc.save_country($1, $2, $3))");
    one(db, query.bind(&request.code).bind(&request.name).bind(&request.risk)).await
}
