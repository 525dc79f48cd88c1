-- For a test that failed: the digest of its suite's sources then, or '' if that is unknown.
ALTER TABLE outstanding ADD COLUMN failed_on TEXT;
UPDATE outstanding SET failed_on = '' WHERE json_extract(scope, '$[4]') IS NOT NULL;

-- Where it is defined, relative to the project.
ALTER TABLE outstanding ADD COLUMN file TEXT;
-- A run has looked for it while its file was absent. It counts again when the file is back.
ALTER TABLE outstanding ADD COLUMN is_absent INTEGER NOT NULL DEFAULT 0;

-- The vars of the tests that were skipped, as a JSON array.
ALTER TABLE passed ADD COLUMN skipped TEXT NOT NULL DEFAULT '[]';

CREATE TABLE usage (
    session TEXT NOT NULL,
    scope TEXT NOT NULL, -- a suite
    record BLOB NOT NULL, -- what its tests used, as the runner wrote it, packed
    UNIQUE (session, scope)
);
