//! Turning an element into JSON while it is read.

use std::collections::HashMap;

use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::mapping::write_string;
use crate::quoted;

#[derive(Default)]
pub(super) struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    /// Each name, the JSON of the children that have it, and whether there are several.
    children: Vec<(String, String, bool)>,
    places: HashMap<String, usize>,
    text: String,
    /// From the start of the first CDATA to the end of the last, spaces are meant.
    literal: Option<(usize, usize)>,
    is_nil: bool,
}

impl Element {
    pub fn open(&mut self, tag: &BytesStart) -> Result<(), String> {
        self.name = tag.local_name().into_inner().to_owned();
        for attribute in tag.attributes() {
            let attribute =
                attribute.map_err(|cause| format!("an attribute is not valid: {cause}; correct it"))?;
            let (key, whole) = (attribute.key, attribute.key.into_inner());
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|cause| {
                format!("the attribute {}: {cause}; write out the text, and & as &amp;", quoted(whole))
            })?;
            if whole == "xsi:nil" {
                self.is_nil = value == "true" || value == "1";
            } else if key.as_namespace_binding().is_none() {
                let local = key.local_name().into_inner();
                let is_taken =
                    local != whole && self.attributes.iter().take(100).any(|other| other.0 == local);
                self.attributes.push((if is_taken { whole } else { local }.to_owned(), string(&value)?));
            }
        }
        Ok(())
    }

    pub fn add_text(&mut self, event: &Event) -> Result<(), String> {
        match event {
            Event::Text(text) => self.text.push_str(&text.xml10_content()),
            Event::CData(text) => {
                let start = self.literal.map_or(self.text.len(), |literal| literal.0);
                self.text.push_str(&text.xml10_content());
                self.literal = Some((start, self.text.len()));
            }
            Event::GeneralRef(name) => match (name.resolve_char_ref(), resolve_predefined_entity(name)) {
                (Ok(Some(character)), _) => self.text.push(character),
                (_, Some(text)) => self.text.push_str(text),
                _ => return Err(format!("the entity {} is not expanded; write out its text", quoted(name))),
            },
            _ => {}
        }
        Ok(())
    }

    pub fn add_child(&mut self, mut child: Self) -> Result<(), String> {
        let name = std::mem::take(&mut child.name);
        let json = child.into_json()?;
        if let Some(&place) = self.places.get(&name) {
            let (_, all, is_list) = &mut self.children[place];
            all.extend([",", &json]);
            *is_list = true;
        } else {
            self.places.insert(name.clone(), self.children.len());
            self.children.push((name, json, false));
        }
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.attributes.len() + self.children.len()
    }

    /// Its names and their JSON. An element with nothing but text keeps that under its own name.
    pub fn into_members(self) -> Result<Vec<(String, String)>, String> {
        let text_name = if self.width() == 0 { &self.name } else { "#text" };
        let text = Some(self.text()).filter(|text| !text.is_empty()).map(string).transpose()?;
        let text = text.map(|json| (text_name.to_owned(), json));
        let attributes =
            self.attributes.into_iter().map(|(name, json)| match self.places.contains_key(&name) {
                true => (format!("@{name}"), json),
                false => (name, json),
            });
        let children = self.children.into_iter();
        let children =
            children.map(|(name, json, is_list)| (name, if is_list { format!("[{json}]") } else { json }));
        Ok(attributes.chain(children).chain(text).collect())
    }

    fn into_json(self) -> Result<String, String> {
        if self.width() == 0 {
            return if self.is_nil { Ok("null".to_owned()) } else { string(self.text()) };
        }
        let mut object = String::new();
        for (name, json) in self.into_members()? {
            object.push(if object.is_empty() { '{' } else { ',' });
            write_string(&name, &mut object)?;
            object.extend([":", &json]);
        }
        Ok(object + "}")
    }

    fn text(&self) -> &str {
        let (start, end) =
            (self.text.len() - self.text.trim_ascii_start().len(), self.text.trim_ascii_end().len());
        let (start, end) = self.literal.map_or((start, end), |kept| (start.min(kept.0), end.max(kept.1)));
        self.text.get(start..end).unwrap_or_default()
    }
}

fn string(text: &str) -> Result<String, String> {
    let mut json = String::with_capacity(text.len() + 2);
    write_string(text, &mut json).map(|()| json)
}
