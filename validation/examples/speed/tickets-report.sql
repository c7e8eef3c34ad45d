SELECT status, count(*), max(opened) FROM tickets GROUP BY status;
