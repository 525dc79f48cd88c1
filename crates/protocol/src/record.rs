//! One set of derives for every type that crosses a process boundary.
//!
//! Each type has two encodings: JSON through serde, and bincode through bincode's own derives,
//! which ignore the serde attributes that a positional format cannot support.

/// Declares structs whose keys are kebab-case, optional on input, and left out when empty.
macro_rules! records {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(bincode::Encode, bincode::Decode)]
        #[serde(default, rename_all = "kebab-case")]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            #[serde(skip_serializing_if = "crate::record::Omit::omit")]
            pub $field: $type,
        )*}

        impl crate::record::Omit for $name {}
    )*};
}

/// Declares enums that are kebab-case words in JSON.
macro_rules! words {
    ($($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(bincode::Encode, bincode::Decode)]
        #[serde(rename_all = "kebab-case")]
        $(#[$meta])*
        pub enum $name $variants

        impl crate::record::Omit for $name {}
    )*};
}

/// Whether JSON leaves a value out.
pub(crate) trait Omit {
    fn omit(&self) -> bool {
        false
    }
}

impl Omit for String {}

impl<T> Omit for Option<T> {
    fn omit(&self) -> bool {
        self.is_none()
    }
}

impl<T> Omit for Vec<T> {
    fn omit(&self) -> bool {
        self.is_empty()
    }
}

impl Omit for bool {
    fn omit(&self) -> bool {
        !self
    }
}

impl Omit for u32 {
    fn omit(&self) -> bool {
        *self == 0
    }
}

impl Omit for u64 {}
