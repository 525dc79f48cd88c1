use crate::adapter::Adapter;

pub const ADAPTERS: &[&dyn Adapter] = &[];
