//! Reads the server's replies into their types.
//!
//! `serde_json::from_str` would do, but it puts a parser, with its error messages, into the wasm for
//! each type. Here serde_json splits the text once for all of them, and each type gets only the glue.

use std::collections::BTreeMap;

use backroom_model::{Error, Result};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::value::RawValue;

pub(crate) fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    T::deserialize(Json(json.trim()))
        .map_err(|Unfit| Error::internal("the server's reply does not fit this page. Reload it"))
}

#[derive(Clone, Copy)]
struct Json<'a>(&'a str);

#[derive(Debug)]
struct Unfit;

impl std::error::Error for Unfit {}

impl std::fmt::Display for Unfit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("it does not fit")
    }
}

impl serde::de::Error for Unfit {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self
    }
}

type Members<'a> = MapDeserializer<'a, std::vec::IntoIter<(String, Json<'a>)>, Unfit>;

impl<'a> Json<'a> {
    #[inline(never)]
    fn parse<T: serde::Deserialize<'a>>(self) -> Result<T, Unfit> {
        serde_json::from_str(self.0).map_err(|_| Unfit)
    }

    #[inline(never)]
    fn members(self) -> Result<Members<'a>, Unfit> {
        let members: BTreeMap<String, &RawValue> = self.parse()?;
        Ok(MapDeserializer::new(
            members
                .into_iter()
                .map(|(name, value)| (name, Json(value.get())))
                .collect::<Vec<_>>()
                .into_iter(),
        ))
    }

    #[inline(never)]
    fn elements(self) -> Result<SeqDeserializer<std::vec::IntoIter<Self>, Unfit>, Unfit> {
        let elements: Vec<&RawValue> = self.parse()?;
        Ok(SeqDeserializer::new(
            elements.into_iter().map(|value| Json(value.get())).collect::<Vec<_>>().into_iter(),
        ))
    }
}

impl<'a> IntoDeserializer<'a, Unfit> for Json<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Each of these methods visits with the one thing that it expects.
macro_rules! expecting {
    ($($($method:ident $(($($unused:ty),*))?)|+ => $visit:ident($part:ident),)*) => {$($(
        fn $method<V: Visitor<'a>>(self, $($(_: $unused,)*)? visitor: V) -> Result<V::Value, Unfit> {
            visitor.$visit(self.$part()?)
        }
    )+)*};
}

impl<'a> Deserializer<'a> for Json<'a> {
    type Error = Unfit;

    expecting! {
        deserialize_map | deserialize_struct(&'static str, &'static [&'static str]) => visit_map(members),
        deserialize_seq | deserialize_tuple(usize) | deserialize_tuple_struct(&'static str, usize) => visit_seq(elements),
        deserialize_str | deserialize_string | deserialize_identifier => visit_string(parse),
        deserialize_u8 | deserialize_u16 | deserialize_u32 | deserialize_u64 => visit_u64(parse),
        deserialize_i8 | deserialize_i16 | deserialize_i32 | deserialize_i64 => visit_i64(parse),
        deserialize_f32 | deserialize_f64 => visit_f64(parse),
        deserialize_bool => visit_bool(parse),
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Unfit> {
        if self.0 == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// No reply has a variant with fields.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Unfit> {
        visitor.visit_enum(self.parse::<String>()?.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Unfit> {
        visitor.visit_unit()
    }

    /// A payload comes this way, and keeps its text.
    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Unfit> {
        serde_json::Deserializer::from_str(self.0)
            .deserialize_newtype_struct(name, visitor)
            .map_err(|_| Unfit)
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Unfit> {
        serde_json::Deserializer::from_str(self.0).deserialize_any(visitor).map_err(|_| Unfit)
    }

    serde::forward_to_deserialize_any! { <W: Visitor<'a>> char bytes byte_buf unit unit_struct }
}

#[cfg(test)]
mod tests {
    use backroom_model::{Item, Page, QueueProcessorRule};

    #[test]
    fn it_reads_what_serde_json_does() {
        let page = r#"{"as_of": "2030-01-01T00:00:00Z", "next": null, "new": [1], "items": [{
            "id": -9007199254740993, "processor": "\"é\n", "state": "broken", "queued_at": "2030-01-01T00:00:00Z",
            "run_at": "2030-01-01T00:00:00.5Z", "attempts": 3, "size": 9, "options": {"priority": "low"},
            "payload": {"b": 0.10000000000000000001, "a": null}
        }]}"#;
        assert_eq!(super::read::<Page<Item>>(page).unwrap(), serde_json::from_str(page).unwrap());
        let rule = QueueProcessorRule {
            rate_limit: "5/m".parse().ok(),
            max_concurrency: 2.try_into().ok(),
            ..Default::default()
        };
        assert_eq!(super::read::<QueueProcessorRule>(&serde_json::to_string(&rule).unwrap()).unwrap(), rule);
        assert!(super::read::<Page<Item>>(r#"{"items": 1}"#).is_err());
    }
}
