//! What a project's own command runs besides the test tool.

/// A part of that command which can run by itself. Each includes the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// What comes before the tool, if anything does.
    Before,
    /// All but the tool, if anything comes after it.
    After,
    /// All of it, tests included, if it has checks that cannot be run without them.
    Script,
}

impl Step {
    pub(crate) const ALL: [Self; 3] = [Self::Before, Self::After, Self::Script];

    /// The name of its failure, in the namespace [`super::WHOLE_SUITE`].
    pub(crate) fn var(self) -> &'static str {
        protocol::STEPS[self as usize]
    }
}
