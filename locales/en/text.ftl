file-read-failed = cannot read { $file }
day-invalid = `{ $typed }` is not a day such as 2027-01-01
month-invalid = `{ $typed }` is not a month such as 2027-01
time-invalid = `{ $typed }` is not a time such as 2027-01-01 or 2027-01-01 12:00
text-not-utf-8 = the text is not UTF-8; save it as UTF-8
start-time-invalid = `{ $typed }` is not a time, such as 23:00 or 2027/1/5 9:00
