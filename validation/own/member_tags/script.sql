\set i :i + 1
\set known random(2001, 25000)
\set applicant case when :i % 2 = 0 then :known else 25000 + :i end
\set fan random_zipfian(2001, 25000, 1.05)
\set tag random(1, 40)
INSERT INTO members (email, born) VALUES ('member.' || :applicant || '@example.org', date '1990-01-01' + :tag * 9)
ON CONFLICT (lower(email)) WHERE deleted_on IS NULL DO NOTHING;
SELECT id AS member, cardinality(tags) AS tagged FROM members
 WHERE lower(email) = 'member.' || :fan || '@example.org' AND deleted_on IS NULL \gset
UPDATE members SET tags = array_append(tags, 'topic' || :tag), lists = lists || :tag WHERE id = :member;
\if :i % 4 = 0
UPDATE members SET deleted_on = date '2022-06-01', nickname = NULL
 WHERE id = :i / 4 AND NOT ('staff' = ANY (tags));
\endif
