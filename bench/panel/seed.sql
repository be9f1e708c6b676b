-- 100,000 finished runs of the default workspace, over the last 90 days: ten to a thread, by 20 members, each with
-- a prompt and four requests to one of three models. One run in 50 has failed.
CREATE TEMP TABLE seeds AS
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 99999)
SELECT n, '00000000-0000-4000-8000-000000000001' AS workspace,
    printf('00000000-0000-7000-8000-%012d', n) AS run, printf('00000000-0000-7000-8000-%012d', n / 10) AS thread,
    'member-' || (n / 10 % 20) AS member, 'scripted/model-' || (n % 3) AS model,
    unixepoch() * 1000 - (99999 - n) * 77760 AS at, iif(n % 50 = 7, 'failed', 'completed') AS ending,
    '{"input":1000,"output":100,"cacheRead":0,"cacheWrite":0,"totalTokens":1100,
    "cost":{"input":0.003,"output":0.0015,"cacheRead":0,"cacheWrite":0,"total":0.0045}}' AS usage
FROM numbers;

INSERT INTO members (workspace_id, id, name, role, created_at)
SELECT DISTINCT workspace, member, member, 'member', 0 FROM seeds;

INSERT INTO threads (workspace_id, id, name, runs, member_id, created_at, updated_at)
SELECT workspace, thread, thread, 10, member, at, at FROM seeds WHERE n % 10 = 0;

INSERT INTO runs (workspace_id, id, thread_id, seq, member_id, state, ending, outcome, setup, selection, owner, created_at, finished_at)
SELECT workspace, run, thread, n % 10 + 1, member, 'finished', ending,
    json_object('id', run, 'state', ending, 'text', hex(randomblob(150)), 'usage', json(usage)),
    '{}', '{}', '', at, at + 2000
FROM seeds;

INSERT INTO inputs (workspace_id, run_id, seq, stage, body)
SELECT workspace, run, 0, 'done', '{"message":{"role":"user","content":[{"type":"text","text":"Prompt ' || n || '"}]}}' FROM seeds;

INSERT INTO model_requests (workspace_id, run_id, seq, model, month, reserved, cost, usage, created_at, member_id)
SELECT workspace, run, column1, model, strftime('%Y-%m', at / 1000, 'unixepoch'), 9000, 4500, usage, at, member
FROM seeds, (VALUES (0), (1), (2), (3));

INSERT INTO daily_costs (workspace_id, day, model, member_id, certainty, requests, cost)
SELECT workspace, at / 86400000, model, member, 2, 4 * COUNT(*), 4 * 4500 * COUNT(*) FROM seeds GROUP BY 1, 2, 3, 4;

REPLACE INTO monthly_spending (workspace_id, month, committed)
SELECT workspace_id, month, SUM(cost) FROM model_requests GROUP BY 1, 2;

UPDATE workspaces SET revision = revision + 1;
