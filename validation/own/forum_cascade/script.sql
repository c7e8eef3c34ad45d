\set step :step + 1
\set thread random_gaussian(1001, 5000, 3)
\set author random(0, 799)
\set words random(2, 40)
\set board :thread % 12
select t.id, t.subject, t.replies, p.author
  from threads t left join posts p on p.id = t.last_post
 where t.board = :board order by t.last_post desc nulls last limit 15;
\if :step % 20 = 0
delete from threads where id = :step / 20;
\else
with added as (
  insert into posts (thread_id, author, body)
  values (:thread, :author, repeat('dolor sit ', :words)) returning id, thread_id
)
update threads set replies = replies + 1, last_post = added.id
  from added where threads.id = added.thread_id;
\endif
