is-not-day-such-as-2027 = `{ $typed }` 不是 2027-01-01 这样的日期
is-not-month-such-as-2027 = `{ $typed }` 不是 2027-01 这样的月份
is-not-time-such-as-2027 = `{ $typed }` 不是 2027-01-01 或 2027-01-01 12:00 这样的时间
