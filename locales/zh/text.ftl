file-read-failed = 无法读取 { $file }
day-invalid = `{ $typed }` 不是 2027-01-01 这样的日期
month-invalid = `{ $typed }` 不是 2027-01 这样的月份
time-invalid = `{ $typed }` 不是 2027-01-01 或 2027-01-01 12:00 这样的时间
text-not-utf-8 = 文本不是 UTF-8；请另存为 UTF-8
start-time-invalid = `{ $typed }` 不是时间；可以写成 23:00 或 2027/1/5 9:00
