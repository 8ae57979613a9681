//! What `ctest --show-only=json-v1` prints.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Listing {
    tests: Vec<CtestTest>,
}

/// A test as CTest describes it.
#[derive(Debug, Deserialize)]
pub struct CtestTest {
    /// Its name.
    pub name: String,
    /// Empty if its program has not been built.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Debug, Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl CtestTest {
    /// Those in CTest's output, which may begin with a message.
    pub fn all(output: &[u8]) -> serde_json::Result<Vec<Self>> {
        let start = output.iter().position(|&byte| byte == b'{').unwrap_or(0);
        Ok(serde_json::from_slice::<Listing>(&output[start..])?.tests)
    }

    /// Of the properties that are set.
    pub fn property_names(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|property| &*property.name)
    }

    /// That of a property.
    pub fn value(&self, property: &str) -> Option<&Value> {
        self.properties.iter().find(|known| known.name == property).map(|known| &known.value)
    }

    /// The items of a property that is a list.
    pub fn list(&self, property: &str) -> impl Iterator<Item = &str> {
        self.value(property)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// CTest itself adds these to the tests that need them.
    pub fn is_fixture(&self) -> bool {
        self.list("FIXTURES_SETUP").chain(self.list("FIXTURES_CLEANUP")).next().is_some()
    }
}
