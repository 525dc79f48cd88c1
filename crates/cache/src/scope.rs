//! A suite, a namespace or a test, in the suite's own names. It is also a key in the database.

use protocol::SuiteId;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub suite: SuiteId,
    pub ns: Option<String>,
    pub var: Option<String>,
}

impl Scope {
    pub fn new(suite: &SuiteId, ns: Option<&str>, var: Option<&str>) -> Self {
        Self { suite: suite.clone(), ns: ns.map(Into::into), var: ns.and(var).map(Into::into) }
    }
}

impl ToSql for Scope {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        let Self { suite, ns, var } = self;
        let parts = (&suite.framework, &suite.root, suite.ordinal, ns, var);
        serde_json::to_string(&parts).expect("it is plain data").to_sql(target)
    }
}

impl FromSql for Scope {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let (framework, root, ordinal, ns, var) =
            serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)?;
        Ok(Self { suite: SuiteId { framework, root, ordinal }, ns, var })
    }
}
