//! Worklists, workbaskets, and who may do what is in them.

use std::collections::HashSet;

use backroom_cases::By;
use backroom_cases::store::work;
use backroom_model::ErrorKind;
use backroom_model::operations::{AdvanceCase, ListWork};
use serde_json::json;

use crate::call;
use crate::support::*;

#[tokio::test]
async fn work_is_listed_and_taken_by_urgency_and_then_by_age() {
    let steps = "{ assignment = 'Urgent', workbasket = 'W', sla = 's', when = 'n = 3' }, { assignment = 'Usual', workbasket = 'W' }";
    let office = Office::with_steps(steps, "[sla.s]\ngoal = { after = '0s', urgency = 5 }").await;
    let _node = office.start().await;
    for n in 1..=4 {
        office.create(json!({ "n": n })).await;
    }
    office.db.until_drained().await;
    let mut connection = office.db.connection().await;
    let first =
        work::list(&mut connection, &ListWork { limit: Some(2), ..Default::default() }, "workbasket:w")
            .await
            .unwrap();
    let rest =
        work::list(&mut connection, &ListWork { cursor: first.next, ..Default::default() }, "workbasket:w")
            .await
            .unwrap();
    assert_eq!(
        first.items.iter().chain(&rest.items).map(|step| &*step.case).collect::<Vec<_>>(),
        ["T-3", "T-1", "T-2", "T-4"]
    );

    assert!(
        call!(
            office,
            take_next,
            TakeNextWork { user: "ana".to_owned(), workbaskets: vec!["other".to_owned()] }
        )
        .unwrap()
        .id
        .is_none()
    );
    for _ in 0..2 {
        assert_eq!(
            call!(office, take_next, TakeNextWork { user: "Ana".to_owned() }).unwrap().id.unwrap(),
            "T-3"
        );
    }
    let lists = work::lists(&mut connection, &Default::default()).await.unwrap().items;
    assert_eq!(
        lists.iter().map(|list| (&*list.holder, list.count)).collect::<Vec<_>>(),
        [("workbasket:w", 3), ("user:ana", 1)]
    );

    let (request, user) =
        (AdvanceCase { id: "T-3".into(), ..Default::default() }, |name| By { name, acts_for_all: false });
    assert_eq!(
        backroom_cases::advance(&mut connection, &request, user("user:bo")).await.unwrap_err().kind,
        ErrorKind::Forbidden
    );
    call!(office, reassign, ReassignCase { id: "T-3", user: "Bo".to_owned() }).unwrap();
    assert_eq!(
        place_of(&backroom_cases::advance(&mut connection, &request, user("user:bo")).await.unwrap()),
        "Usual"
    );
}

#[tokio::test]
async fn those_who_take_work_at_once_each_get_their_own() {
    let office = Office::with_steps(HOLD, "").await;
    for _ in 0..40 {
        office.create(json!({})).await;
    }
    let take = async |user: u32| {
        call!(office, take_next, TakeNextWork { user: format!("user {user}") }).unwrap().id.unwrap()
    };
    assert_eq!(
        futures::future::join_all((0..40).map(take)).await.into_iter().collect::<HashSet<_>>().len(),
        40
    );
}
