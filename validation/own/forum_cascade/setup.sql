create table threads (
  id serial primary key,
  board smallint not null,
  subject varchar(200) not null,
  replies int not null default 0,
  last_post bigint,
  is_pinned boolean not null default false
);
create table posts (
  id bigserial primary key,
  thread_id int not null references threads (id) on delete cascade,
  author int not null,
  body text not null,
  edited_at timestamptz
);
insert into threads (board, subject)
select i % 12, 'Question ' || i || ' about ' || substr(md5(i::text), 1, 5 + i % 20)
from generate_series(1, 5000) i;
insert into posts (thread_id, author, body)
select t, (t * 31 + k) % 800, repeat('lorem ipsum ', 3 + (t + k) % 25)
from generate_series(1, 5000) t, generate_series(1, 6) k;
create index posts_by_thread on posts (thread_id, id);
update threads t set replies = s.n, last_post = s.newest
from (select thread_id, count(*) as n, max(id) as newest from posts group by thread_id) s
where s.thread_id = t.id;
create index threads_front_page on threads (board, last_post desc nulls last);
vacuum full threads;
vacuum analyze;
