//! XML: finding the elements that are records. A DTD is passed over, so no entity of its is ever expanded.

mod element;
mod feed;

use backroom_model::ListenerRule;
use quick_xml::events::{BytesStart, Event};

use crate::mapping::LastPlan;
use crate::text::{Text, is_blank};
use crate::{Each, MAX_COLUMNS, MAX_DEPTH, Record, Unreadable};
use element::Element;
use feed::Feed;

/// The step that any name fits.
const ANY: &str = "*";

pub(crate) fn read(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<String, Unreadable> {
    let steps = rule.record_steps().into_iter().map(|step| step.rsplit(':').next().unwrap_or(step));
    let path = if rule.record_path.is_some() { steps.collect() } else { vec![ANY, ANY] };
    Parser::new(text)?.records(rule, path, each).map(|()| "XML".to_owned())
}

pub(crate) fn read_mended(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<(), Unreadable> {
    Parser::new(text)?.records(rule, vec![ANY], each)
}

struct Parser<'a, 'b>(quick_xml::Reader<Feed<'a, 'b>>);

impl<'a, 'b> Parser<'a, 'b> {
    fn new(text: &'a mut Text<'b>) -> Result<Self, Unreadable> {
        text.skip(is_blank)?;
        let mut reader = quick_xml::Reader::from_reader(Feed::new(text));
        reader.config_mut().expand_empty_elements = true;
        // A bare & has one meaning, and people type it.
        reader.config_mut().allow_dangling_amp = true;
        Ok(Self(reader))
    }

    fn records(mut self, rule: &ListenerRule, mut path: Vec<&str>, each: Each) -> Result<(), Unreadable> {
        let (mut buffer, mut plan) = (Vec::new(), LastPlan::default());
        // How many elements are open, and how many of those are on the path.
        let (mut depth, mut matched) = (0, 0);
        let (mut has_root, mut has_records, mut has_empty_parent, mut is_childless) =
            (false, false, false, false);
        loop {
            let position = self.0.buffer_position();
            self.0.get_mut().release(position);
            match self.next(&mut buffer)? {
                Event::Start(tag) => {
                    let fits = |step: &&str| *step == ANY || *step == tag.local_name().into_inner();
                    if !std::mem::replace(&mut has_root, true) && !path.first().is_some_and(fits) {
                        // The path may leave out the root.
                        path.insert(0, ANY);
                    }
                    let is_on_path = matched == depth && path.get(depth).is_some_and(fits);
                    is_childless = !(is_on_path && depth + 1 == path.len());
                    if is_childless {
                        (depth, matched) = (depth + 1, matched + usize::from(is_on_path));
                        self.check_depth(depth)?;
                        continue;
                    }
                    has_records = true;
                    let content = self.element(&tag)?.and_then(|members| plan.record(rule, &members));
                    let (feed, end) = (self.0.get_ref(), self.0.buffer_position());
                    feed.text.check_size(feed.held(end).len())?;
                    if !each(Record::new(feed.text.line(), content, || feed.held(end).to_owned())) {
                        return Ok(());
                    }
                }
                Event::End(_) => {
                    has_empty_parent |= std::mem::take(&mut is_childless) && matched == depth;
                    depth = depth.saturating_sub(1);
                    matched = matched.min(depth);
                }
                Event::Text(text) if depth == 0 && !text.chars().all(is_blank) => {
                    return Err(
                        self.refusal("there is text outside the root element; check that the file is XML")
                    );
                }
                Event::Eof if depth > 0 => return Err(self.broken_off()),
                Event::Eof if has_records || has_empty_parent || !has_root => return Ok(()),
                Event::Eof => {
                    let path = rule.record_path.as_deref().unwrap_or_default();
                    return Err(Unreadable::Refused(format!(
                        "the file has nothing at {path:?}; check `record_path`"
                    )));
                }
                _ => {}
            }
        }
    }

    /// Reads to the end of the element, even past a fault that makes it a bad record.
    fn element(&mut self, tag: &BytesStart) -> Result<Result<Vec<(String, String)>, String>, Unreadable> {
        let (mut current, mut parents, mut buffer) = (Element::default(), Vec::new(), Vec::new());
        let mut outcome = current.open(tag);
        loop {
            if current.width() > MAX_COLUMNS {
                return Err(Unreadable::too_wide(self.0.get_ref().text.line()));
            }
            let step = match self.next(&mut buffer)? {
                Event::Start(tag) => {
                    parents.push(std::mem::take(&mut current));
                    self.check_depth(parents.len() + 1)?;
                    current.open(&tag)
                }
                Event::End(_) => match parents.pop() {
                    Some(parent) => {
                        let child = std::mem::replace(&mut current, parent);
                        current.add_child(child)
                    }
                    None => return Ok(outcome.and_then(|()| current.into_members())),
                },
                Event::Eof => return Err(self.broken_off()),
                other => current.add_text(&other),
            };
            outcome = outcome.and(step);
        }
    }

    fn next<'e>(&mut self, buffer: &'e mut Vec<u8>) -> Result<Event<'e>, Unreadable> {
        buffer.clear();
        self.0.read_event_into(buffer).map_err(|cause| match self.0.get_mut().failure.take() {
            Some(failure) => failure,
            None => {
                let cause: String = cause.to_string().replace('\0', "").chars().take(200).collect();
                self.refusal(&format!(
                    "the XML is not valid: {cause}; correct it, or send the whole file again"
                ))
            }
        })
    }

    fn check_depth(&self, depth: usize) -> Result<(), Unreadable> {
        if depth > MAX_DEPTH { Err(Unreadable::too_deep(self.0.get_ref().text.line())) } else { Ok(()) }
    }

    fn broken_off(&mut self) -> Unreadable {
        self.refusal("the XML breaks off before it is closed; send the whole file again")
    }

    fn refusal(&mut self, cause: &str) -> Unreadable {
        let position = self.0.buffer_position();
        let feed = self.0.get_mut();
        let blank = feed.held(position).len() - feed.held(position).trim_end().len();
        feed.release(position - blank as u64);
        Unreadable::at(feed.text.line(), cause)
    }
}
