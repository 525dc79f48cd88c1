use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["pyproject.toml", "pytest.ini", "setup.py"],
    generated: &[".mypy_cache", ".pytest_cache", ".ruff_cache", ".venv", "__pycache__"],
    ..Conventions::NONE
};
