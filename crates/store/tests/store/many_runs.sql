-- 100,000 runs in the workspace `big`: ten to a thread, by ten members, and the last 2,000 queued.
INSERT INTO workspaces (id, name) VALUES ('big', 'big');

WITH RECURSIVE numbers (n) AS (SELECT 100000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 109999)
INSERT INTO threads (workspace_id, id, name, runs, member_id, created_at)
SELECT 'big', '0' || n, 't' || n, 10, 'm' || (n % 10), 0 FROM numbers;

WITH RECURSIVE numbers (n) AS (SELECT 1000000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1099999)
INSERT INTO runs (workspace_id, id, thread_id, seq, member_id, state, due, ending, finished_at, setup, selection, owner, created_at)
SELECT 'big', '0' || n, '0' || (n / 10), n % 10 + 1, 'm' || (n / 10 % 10),
    CASE WHEN n < 1098000 THEN 'finished' ELSE 'queued' END,
    CASE WHEN n >= 1098000 AND n % 10 = 0 THEN 1 ELSE 0 END,
    CASE WHEN n = 1000007 THEN 'failed' WHEN n < 1098000 THEN 'completed' END,
    CASE WHEN n < 1098000 THEN 1 END,
    '', '', '', 0
FROM numbers;
