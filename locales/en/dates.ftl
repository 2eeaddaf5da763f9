is-not-day-such-as-2027 = `{ $typed }` is not a day such as 2027-01-01
is-not-month-such-as-2027 = `{ $typed }` is not a month such as 2027-01
is-not-time-such-as-2027 = `{ $typed }` is not a time such as 2027-01-01 or 2027-01-01 12:00
