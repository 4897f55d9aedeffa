//! What the rules of cases may say.

use backroom_engine::store::rules::export;
use backroom_engine::{parse_rules, write_rules};
use backroom_model::operations::ApplyMode;

use crate::support::*;

#[tokio::test]
async fn bad_rules_are_refused_with_their_place() {
    let office = Office::new("").await;
    let two = |first: &str, second: &str| stage("One", first) + &stage("Two", second);
    for (rules, expected) in [
        (
            "[sla.s]\ngoal.after = '2d'\ndeadline.after = '1d'".to_owned(),
            "rules:3: sla \"s\": its goal of \"2d\" is after its deadline of \"1d\"",
        ),
        (
            "[calendar.c]\n[sla.s]\ncalendar = 'c'\ngoal.after = '9h'\ndeadline.after = '1d'".to_owned(),
            "rules:5: sla \"s\": its goal of \"9h\" is after",
        ),
        (
            "[sla.s]\ndeadline.after = '1d'\npassed_deadline.every = '1d'".to_owned(),
            "rules:1: sla \"s\": passed_deadline takes every, and times",
        ),
        (
            "[calendar.c]\nhours = '09:00-09:00'".to_owned(),
            "rules:2: hours: \"09:00-09:00\" gives no working hours",
        ),
        ("[calendar.c]\ndays = []".to_owned(), "rules:2: days:"),
        (
            "[calendar.c]\n\nzone = 'Europe/Pari'".to_owned(),
            "rules:3: calendar \"c\": there is no zone named",
        ),
        (
            two(HOLD, "{ approval = 'A', user = 'a', on_reject.go_to = 'Onee' }"),
            "rules:6: case type \"t\": stage \"Two\": step 1: there is no stage named \"Onee\". Did you mean \"One\"?",
        ),
        (
            two("{ activity = 'note' }", "{ go_to = 'One', when = 'n > 1' }"),
            "rules:2: case type \"t\": the stage \"One\" can lead back to itself without ever waiting",
        ),
        (
            stage("One", "{ create_children.type = 't' }"),
            "rules:1: case type \"t\": each of its cases would create another",
        ),
        (
            stage("One", "{ assignment = 'A' }"),
            "rules:2: case type \"t\": stage \"One\": step 1: an assignment or an approval",
        ),
        (stage("One", "{ wait.duration = '1h', when = 'urgent' }"), "a condition is comparisons"),
        (
            stage("One", "{ assigment = 'A' }"),
            "rules:3: unknown key \"assigment\". Did you mean \"assignment\"?",
        ),
        (
            stage("One", "{ assignment = 'A', user = 'a', sla = 'none' }"),
            "case type \"t\" names the sla \"none\", which does not exist",
        ),
        ("[queue_processor.case-steps]\nactivity = 'note'".to_owned(), "built-in processor"),
    ] {
        let message = office.db.try_apply(&rules, ApplyMode::Apply).await.unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
    office.db.apply(&two(HOLD, "{ go_to = 'One', when = 'n > 1' }")).await;
}

#[tokio::test]
async fn an_export_can_be_applied_here_and_elsewhere() {
    let more =
        "[case_type.t.mailbox]\nserver = 'imaps://mail.example'\nuser = 'a'\npassword = 'BACKROOM_SECRET_A'
        [calendar.c]\nhours = ['9am-12:00', '13:00-17:00']\ndays = 'Mon-Thu'\nholidays = [2030-01-01]
        [sla.s]\ncalendar = 'c'\ngoal = { after = '24h', notify = 'ana' }";
    let office = Office::with_steps(
        "{ wait.until = 2030-01-01T09:00:00+01:00, sla = 's' }, { activity = 'note' }",
        more,
    )
    .await;
    let exported = export(&mut *office.db.connection().await, &Default::default()).await.unwrap();
    let text = write_rules(&exported).unwrap();
    assert!(
        parse_rules(&text, "export").unwrap() == exported
            && !text.contains("case-steps")
            && text.contains("\"24h\""),
        "{text}"
    );
    assert_eq!(office.db.apply(&text).await, [""; 0]);
    assert!(Office::new("").await.db.apply(&text).await.contains(&"Created listener \"t\".".to_owned()));
}
