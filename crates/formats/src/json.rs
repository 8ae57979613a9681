//! Streams JSON into the types of a reader, and lists the keys by which a file is recognised.

use std::fmt;
use std::io::{self, BufReader};
use std::marker::PhantomData;

use serde::Deserializer;
use serde::de::{
    DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

use crate::FormatError;
use crate::text::Text;

pub(crate) fn describe(error: serde_json::Error) -> FormatError {
    let line = error.line().max(1) as u64;
    if error.is_io() {
        return io::Error::from(error).into();
    }
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let message: String = message.chars().take(200).collect();
    FormatError::here(format!("the JSON is broken or cut off: {message}"))
        .at(line)
        .help("the tool may have been stopped while it wrote the file; run it again")
}

/// Reads one document after another, as there are when files were joined or a tool wrote several.
pub(crate) fn for_each<T: DeserializeOwned>(
    text: &mut Text,
    mut read: impl FnMut(T) -> Result<(), FormatError>,
) -> Result<(), FormatError> {
    let file = text.name().to_owned();
    serde_json::Deserializer::from_reader(BufReader::new(text))
        .into_iter()
        .try_for_each(|document| read(document.map_err(describe)?))
        .map_err(|error| error.of(&file))
}

/// Calls `read` with each entry or item of what is at `path`, holding one at a time. Lists on the
/// way add nothing to a path. Returns an object of the `kept` keys that were passed.
pub(crate) fn stream<T: DeserializeOwned>(
    text: &mut Text,
    path: &[&str],
    kept: &[&str],
    read: impl FnMut(&str, T) -> Result<(), FormatError>,
) -> Result<Value, FormatError> {
    let file = text.name().to_owned();
    let mut stream =
        Stream { path, kept, read, rest: Map::new(), refusal: None, item: PhantomData };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    match (&mut stream).deserialize(&mut json).and_then(|()| json.end()) {
        Ok(()) => Ok(stream.rest.into()),
        Err(error) => Err(stream.refusal.unwrap_or_else(|| describe(error)).of(&file)),
    }
}

struct Stream<'a, T, F> {
    path: &'a [&'a str],
    kept: &'a [&'a str],
    read: F,
    rest: Map<String, Value>,
    refusal: Option<FormatError>,
    item: PhantomData<T>,
}

impl<T, F: FnMut(&str, T) -> Result<(), FormatError>> Stream<'_, T, F> {
    fn take<E: Error>(&mut self, key: &str, item: T) -> Result<(), E> {
        self.refusal = (self.read)(key, item).err();
        self.refusal.as_ref().map_or(Ok(()), |refusal| Err(E::custom(refusal)))
    }
}

impl<'de, T: DeserializeOwned, F: FnMut(&str, T) -> Result<(), FormatError>> DeserializeSeed<'de>
    for &mut Stream<'_, T, F>
{
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned, F: FnMut(&str, T) -> Result<(), FormatError>> Visitor<'de>
    for &mut Stream<'_, T, F>
{
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let path = self.path;
        while let Some(key) = map.next_key::<String>()? {
            match path.split_first() {
                None => self.take(&key, map.next_value()?)?,
                Some((next, inner)) if *next == key => {
                    self.path = inner;
                    map.next_value_seed(&mut *self)?;
                    self.path = path;
                }
                _ if self.kept.contains(&&*key) => _ = self.rest.insert(key, map.next_value()?),
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if self.path.is_empty() {
            while let Some(item) = list.next_element()? {
                self.take("", item)?;
            }
        } else {
            while list.next_element_seed(&mut *self)?.is_some() {}
        }
        Ok(())
    }
}

/// Calls `found` with the path of each key near the top of JSON that may be cut off, until it
/// returns something. Lists add nothing to a path.
pub(crate) fn find_key<T>(sample: &str, mut found: impl FnMut(&[&str]) -> Option<T>) -> Option<T> {
    let mut result = None;
    let mut is_found = |path: &[&str]| {
        result = found(path);
        result.is_some()
    };
    let keys = Keys { path: &[], is_found: &mut is_found };
    _ = keys.deserialize(&mut serde_json::Deserializer::from_str(sample));
    result
}

struct Keys<'a> {
    path: &'a [&'a str],
    is_found: &'a mut dyn FnMut(&[&str]) -> bool,
}

impl<'de> DeserializeSeed<'de> for Keys<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        if self.path.len() < 3 {
            value.deserialize_any(self)
        } else {
            value.deserialize_ignored_any(IgnoredAny).map(drop)
        }
    }
}

macro_rules! pass_over {
    ($($visit:ident($($kind:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let path = [self.path, &[&key]].concat();
            if (self.is_found)(&path) {
                return Err(Error::custom("found"));
            }
            map.next_value_seed(Keys { path: &path, is_found: self.is_found })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Keys { path: self.path, is_found: self.is_found })?.is_some() {
        }
        Ok(())
    }

    pass_over!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));
}
