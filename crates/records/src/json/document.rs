//! Walking a JSON document down to its records, holding only one at a time.

use super::Reader;
use super::scan::Scan;
use crate::text::is_blank;
use crate::{Unreadable, quoted};

impl Reader<'_, '_> {
    pub(super) fn document(&mut self, path: &[&str]) -> Result<(), Unreadable> {
        let mut has_values = false;
        while self.is_wanted
            && let Some(next) = self.text.skip(is_blank)?
        {
            if !matches!(next, '{' | '[') {
                return Err(self.unexpected("an object or an array"));
            }
            self.visit(path)?;
            has_values = true;
        }
        if has_values && !self.has_found_path && !path.is_empty() {
            let cause = format!("the file has nothing at {:?}; check `record_path`", path.join("/"));
            return Err(Unreadable::Refused(cause));
        }
        Ok(())
    }

    /// Reads the next value, from which `path` leads to the records. An array stands for its elements.
    fn visit(&mut self, path: &[&str]) -> Result<(), Unreadable> {
        self.has_found_path |= path.is_empty();
        match self.peek()? {
            '[' => self.list(']', |reader| reader.element(path)),
            '{' => self.element(path),
            next if next == 'n' || !path.is_empty() => self.skip_value(),
            _ => Err(self.unexpected("an array or an object at `record_path`")),
        }
    }

    fn element(&mut self, path: &[&str]) -> Result<(), Unreadable> {
        let Some((step, below)) = path.split_first() else {
            return self.value_length().and_then(|length| self.hand_over(length));
        };
        if self.peek()? != '{' {
            return self.skip_value();
        }
        self.list('}', |reader| {
            let length = reader.value_length()?;
            let name = serde_json::from_str::<String>(&reader.text.rest()[..length]);
            let name = name.map_err(|_| reader.unexpected("a name in double quotes"))?;
            reader.text.pass(length);
            if reader.peek()? != ':' {
                return Err(reader.unexpected("a colon"));
            }
            reader.text.pass(1);
            if name == *step { reader.visit(below) } else { reader.skip_value() }
        })
    }

    /// Reads from an opening bracket to its `close`.
    fn list(
        &mut self,
        close: char,
        item: impl Fn(&mut Self) -> Result<(), Unreadable>,
    ) -> Result<(), Unreadable> {
        self.text.pass(1);
        while self.peek()? != close {
            item(self)?;
            if !self.is_wanted {
                return Ok(());
            }
            match self.peek()? {
                ',' => self.text.pass(1),
                next if next == close => {}
                _ => return Err(self.unexpected(&format!("a comma or {close}"))),
            }
        }
        self.text.pass(1);
        Ok(())
    }

    fn value_length(&mut self) -> Result<usize, Unreadable> {
        let (mut scan, mut seen) = (Scan::default(), 0);
        loop {
            match scan.feed(&self.text.rest()[seen..]).map_err(|_| Unreadable::too_deep(self.text.line()))? {
                Some(0) if seen == 0 => return Err(self.unexpected("a value")),
                Some(length) => return Ok(seen + length),
                None => seen = self.text.rest().len(),
            }
            if !self.text.more()? {
                return Err(self.broken_off());
            }
        }
    }

    fn skip_value(&mut self) -> Result<(), Unreadable> {
        self.peek()?;
        let mut scan = Scan::default();
        loop {
            let end = scan.feed(self.text.rest()).map_err(|_| Unreadable::too_deep(self.text.line()))?;
            self.text.pass(end.unwrap_or(self.text.rest().len()));
            if end.is_some() {
                return Ok(());
            }
            if !self.text.more()? {
                return Err(self.broken_off());
            }
        }
    }

    fn peek(&mut self) -> Result<char, Unreadable> {
        self.text.skip(is_blank)?.ok_or_else(|| self.broken_off())
    }

    fn broken_off(&self) -> Unreadable {
        Unreadable::at(self.text.line(), "the JSON breaks off before it is closed; send the whole file again")
    }

    fn unexpected(&self, wanted: &str) -> Unreadable {
        let found = quoted(self.text.rest().lines().next().unwrap_or_default());
        Unreadable::at(self.text.line(), format!("the JSON needs {wanted} where it has {found}; correct it"))
    }
}
