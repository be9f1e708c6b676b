-- What finished runs have cost, by UTC day, so that a report reads none of their requests.
CREATE TABLE daily_costs (
    workspace_id TEXT NOT NULL,
    -- Since the Unix epoch.
    day BIGINT NOT NULL,
    model TEXT NOT NULL,
    -- Empty for the command line.
    member_id TEXT NOT NULL,
    -- 1 if the requests' outcome is unknown, and 2 if they were settled.
    certainty BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, day, model, member_id, certainty)
) /* small rows */;

INSERT INTO daily_costs (workspace_id, day, model, member_id, certainty, requests, cost)
SELECT m.workspace_id, m.created_at / 86400000, m.model, COALESCE(m.member_id, ''),
    CASE WHEN m.usage IS NULL OR (m.cost = m.reserved AND m.cost > 0) THEN 1 ELSE 2 END,
    COUNT(*), SUM(COALESCE(m.cost, m.reserved))
FROM model_requests m WHERE NOT EXISTS
    (SELECT 1 FROM runs r WHERE r.workspace_id = m.workspace_id AND r.id = m.run_id AND r.finished_at IS NULL)
GROUP BY 1, 2, 3, 4, 5;
