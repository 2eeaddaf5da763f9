price-invalid = expected CNY per million tokens, from 0 to 10000, with at most four decimals
holiday-invalid = `{ $text }` is not a day such as 2028-01-01 or a range such as 2028-01-01..2028-01-03
fee-too-high = the price of a request is at most { $limit } CNY
