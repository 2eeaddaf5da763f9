query-is-1-to-characters = 查询的长度是 1 到 { $max_query } 个字符
