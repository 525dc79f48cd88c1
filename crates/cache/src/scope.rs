//! A suite, a namespace or a test, as a key in the database.

use anyhow::Result;
use protocol::{SuiteId, Target};

pub fn of(suite: &SuiteId, ns: Option<&str>, var: Option<&str>) -> Target {
    Target { suite: suite.clone(), prefix: None, ns: ns.map(Into::into), var: ns.and(var).map(Into::into) }
}

pub fn key(Target { suite, ns, var, .. }: &Target) -> String {
    serde_json::to_string(&(&suite.framework, &suite.root, suite.ordinal, ns, var)).expect("it is plain data")
}

pub fn parse(key: &str) -> Result<Target> {
    let (framework, root, ordinal, ns, var) =
        serde_json::from_str(key).map_err(|_| crate::store::damage())?;
    Ok(Target { suite: SuiteId { framework, root, ordinal }, prefix: None, ns, var })
}
