-- Ten entries for each of the runs that bench/panel/seed.sql has made.
INSERT INTO entries (workspace_id, thread_id, seq, run_id, body)
SELECT workspace, thread, n % 10 * 10 + column1, run,
    json_object('type', 'message', 'id', printf('%08x', n * 10 + column1), 'parentId', NULL,
        'timestamp', '2027-01-01T00:00:00.000Z',
        'message', json_object('role', 'user', 'content', hex(randomblob(50)), 'timestamp', at))
FROM seeds, (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9));
