//! Signing in, and creating a user from a one-time link. Both are plain forms.

use backroom_model::Role;
use leptos::prelude::*;

use crate::paths;
use crate::visit::Console;
use crate::widgets::{Brand, NoticeBar, PageTitle};

pub(crate) fn sign_in(query: &str) -> AnyView {
    let path = format!("{}?{query}", paths::SIGN_IN);
    view! {
        <AccessForm title="Sign in".to_owned() path>
            <label>
                "Password"
                <input type="password" name="password" autocomplete="current-password" required />
            </label>
            <button class="primary">"Sign in"</button>
            <p class="muted">
                "No account? On the server, " <code>"backroom user invite"</code>
                " prints a link that creates one. For the demo, add " <code>"--demo"</code> "."
            </p>
        </AccessForm>
    }
    .into_any()
}

pub(crate) fn setup(role: Role, query: &str) -> AnyView {
    let path = format!("{}?{query}", paths::SETUP);
    view! {
        <AccessForm title=format!("Create your {role} account") path>
            <label>
                "Password"
                <input type="password" name="password" autocomplete="new-password" minlength="12" required aria-describedby="length" />
            </label>
            <p id="length" class="muted">"At least 12 characters."</p>
            <button class="primary">"Create account"</button>
        </AccessForm>
    }
    .into_any()
}

#[component]
fn AccessForm(title: String, path: String, children: Children) -> AnyView {
    view! {
        <PageTitle text=title.clone() />
        <main class="access">
            <Brand />
            <form class="card" method="post" action=Console::get().url(&path)>
                <h1>{title}</h1>
                <NoticeBar />
                <label>"Name" <input name="name" autocomplete="username" maxlength="100" required autofocus /></label>
                {children()}
            </form>
        </main>
    }
    .into_any()
}
