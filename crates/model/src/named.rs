//! Enums whose variants have one name each: in JSON, in the database and on the command line.

macro_rules! named {
    ($(#[$about:meta])* pub enum $kind:ident { $($(#[$note:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($(#[$note])* $variant,)* }

        impl $kind {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }

        impl std::str::FromStr for $kind {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                crate::named::position(&[$($name),*], text).map(|index| Self::ALL[index])
            }
        }

        impl serde::Serialize for $kind {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $kind {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) fn position(names: &[&str], text: &str) -> crate::Result<usize> {
    let given = text.to_lowercase().replace('-', "_");
    names.iter().position(|name| *name == given).ok_or_else(|| {
        crate::Error::invalid(format!("{:?} is not one of {}", crate::text::cut(text, 40), names.join(", ")))
    })
}
