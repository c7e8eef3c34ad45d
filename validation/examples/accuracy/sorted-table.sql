SELECT device, reading, tag FROM events ORDER BY device, reading;
