\set n :n + 1
\set active random(5001, 30000)
\set newcomer 30000 + :n
\set page random(1, 5000)
SELECT data ->> 'locale', ttl FROM sessions WHERE token = md5(:active::text)::uuid;
UPDATE sessions SET hits = hits + 1, data = jsonb_set(data, '{page}', to_jsonb('/item/' || :page::text))
 WHERE token = md5(:active::text)::uuid;
BEGIN;
INSERT INTO sessions (token, user_id, data)
VALUES (md5(:newcomer::text)::uuid, :newcomer::bigint, '{"locale": "sv-SE"}'::jsonb || jsonb_build_object('from', :page::int))
ON CONFLICT (token) DO UPDATE SET data = sessions.data || excluded.data;
INSERT INTO login_audit (user_id, agent) VALUES (:newcomer, decode(md5(:page::text), 'hex'));
COMMIT;
DELETE FROM sessions WHERE token = md5(:n::text)::uuid;
