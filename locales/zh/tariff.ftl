price-invalid = 应为每百万 token 的人民币价格，0 到 10000，最多四位小数
holiday-invalid = `{ $text }` 不是 2028-01-01 这样的日期，也不是 2028-01-01..2028-01-03 这样的范围
fee-too-high = 每次请求的价格最多是 { $limit } 元
