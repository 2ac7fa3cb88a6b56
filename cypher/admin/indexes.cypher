// The indexes that are usable, or on their way. A constraint's index has the constraint's name.
SHOW INDEXES YIELD name, state
WHERE state <> 'FAILED'
RETURN collect(name) AS names
