// The first $limit nodes with ids between $low and $high whose text has $word: as a part of the
// name if $in_name, or else outside it. The index of ids has them in order, so this stops early.
MATCH (node:LineageNode) USING RANGE INDEX node:LineageNode(id)
WHERE $low < node.id < $high AND node._search CONTAINS $word
  AND node._name <> $word AND (node._name CONTAINS $word) = $in_name
WITH node.id AS id ORDER BY id LIMIT $limit
RETURN collect(id) AS ids
