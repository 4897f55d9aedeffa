//! A rule's compiled templates, and what their output may hold.

use backroom_model::{Error, Result};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, escape_formatter};

pub(super) struct Templates(Environment<'static>);

impl Templates {
    pub fn new() -> Self {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|name| {
            if name == "html" { AutoEscape::Html } else { AutoEscape::None }
        });
        // Nobody should be greeted as "None".
        environment.set_formatter(|out, state, value| match value.is_none() {
            true => Ok(()),
            false => escape_formatter(out, state, value),
        });
        Self(environment)
    }

    pub fn add(&mut self, name: &str, source: &str) -> Result<()> {
        self.0.add_template_owned(name.to_owned(), source.to_owned()).map_err(explain)
    }

    /// Text for a header, in which a line break would start another.
    pub fn line(&self, name: &str, values: &Value) -> Result<String> {
        let text = self.0.get_template(name).and_then(|line| line.render(values)).map_err(explain)?;
        let is_break = |letter: char| letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}');
        Ok(text.replace(is_break, " ").trim().to_owned())
    }

    /// `None` if the rule has no such body.
    pub fn body(&self, name: &str, values: &Value) -> Result<Option<String>> {
        let Ok(template) = self.0.get_template(name) else { return Ok(None) };
        // Some servers take a lone carriage return for a line's end, and so a dot after it for the message's.
        Ok(Some(template.render(values).map_err(explain)?.replace("\r\n", "\n").replace('\r', "\n")))
    }
}

fn explain(cause: minijinja::Error) -> Error {
    Error::invalid(format!("template error: {cause}"))
}
